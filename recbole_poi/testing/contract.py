"""What every model must do, as tests that pytest collects from a subclass."""

import copy
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch

from recbole_poi.artifacts.result import read_ranks
from recbole_poi.artifacts.run_folder import read_run
from recbole_poi.data import columns as col
from recbole_poi.data.cases import make_cases
from recbole_poi.data.columns import TEST
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.synthetic import synthetic_city
from recbole_poi.data.tables import Tables
from recbole_poi.data.visits import DAY, HOUR, Histories
from recbole_poi.dataset import Dataset
from recbole_poi.evaluation.scoring import score_places
from recbole_poi.experiment.plan import plan_run
from recbole_poi.experiment.train import run
from recbole_poi.host.queries import make_query, with_places
from recbole_poi.training.trainer import PlaceTrainer, make_trainer, train_model

_N_CASES = 40
_CLOSE: dict[str, Any] = {"rtol": 1e-4, "atol": 1e-4}


class ModelContract:
    """Trains a model for one epoch on a small synthetic city, and checks how it behaves.

    Attributes:
        model: The model's class or its name.
        settings: Settings to train it with, such as its `task`.

    Example:
        >>> class TestEASE(ModelContract):
        ...     model = "EASE"
        ...     settings = {"task": "next"}
    """

    model: ClassVar[str | type]
    settings: ClassVar[dict[str, Any]] = {}
    city: ClassVar[Tables]
    trainer: ClassVar[PlaceTrainer]
    histories: ClassVar[Histories]

    @classmethod
    def setup_class(cls) -> None:
        city = synthetic_city(users=70, places=90, checkins=1200, seed=1)
        cls.city = Dataset.from_frames(city.checkins, city.places, split="time").tables
        cls.trainer, data = cls._train(cls.city)
        cases = make_cases(data, TEST, cls.trainer.config.protocol)
        cls.histories = cases.histories.take(slice(0, _N_CASES))

    def test_scores_are_finite_and_padding_is_last(self) -> None:
        scores = score_places(self.trainer.model, self.trainer.dataset, self.histories)
        assert scores.shape == (_N_CASES, self.trainer.dataset.item_num)
        assert np.abs(scores[:, 1:]).max() < 1e30
        assert (scores[:, 0] == -np.inf).all()

    def test_scoring_twice_gives_the_same(self) -> None:
        before = self._scores(self.histories).copy()
        self._scores(self.histories)[:] = -7
        np.testing.assert_array_equal(self._scores(self.histories), before)

    def test_pair_scores_match_the_full_ranking(self) -> None:
        cases = np.arange(_N_CASES)
        places = 2 * cases + 1
        query = with_places(make_query(self.trainer.dataset, self.histories), cases, places)
        with torch.no_grad():
            pairs = self.trainer.model.predict(query)
        np.testing.assert_allclose(pairs, self._scores(self.histories)[cases, places - 1], **_CLOSE)

    def test_the_batch_size_changes_no_score(self) -> None:
        alone = [self._scores(self.histories.take(slice(i, i + 1))) for i in range(0, _N_CASES, 5)]
        np.testing.assert_allclose(np.vstack(alone), self._scores(self.histories)[::5], **_CLOSE)

    def test_no_row_outside_a_history_changes_its_scores(self) -> None:
        one = self.histories.take(slice(20, 21))
        rng = np.random.default_rng(0)
        visits = copy.deepcopy(one.visits)
        outside = np.setdiff1d(np.arange(len(visits)), one.rows()[1])
        visits.place[outside] = rng.integers(1, self.trainer.dataset.item_num, len(outside))
        for clock in visits.clocks():
            clock[outside] += rng.integers(10**6, size=len(outside))
        np.testing.assert_array_equal(self._scores(replace(one, visits=visits)), self._scores(one))

    def test_the_seed_repeats_and_held_out_rows_change_nothing_learned(self) -> None:
        checkins = self.city.checkins.copy()
        held_out = checkins[col.SPLIT] != "train"
        checkins.loc[held_out, [col.TEXT, col.RATING]] = ["Vile sushi, rude bartender!", 1.0]
        checkins.loc[held_out, col.PLACE] = checkins[col.PLACE][held_out].to_numpy()[::-1]
        checkins.loc[held_out, col.TIME] += 30 * DAY
        again, _ = self._train(Tables(checkins, self.city.places))
        scores = score_places(again.model, again.dataset, self.histories)[:, 1:]
        np.testing.assert_array_equal(scores, self._scores(self.histories))

    def test_it_reads_histories_only_if_it_says_so(self) -> None:
        shorter = replace(self.histories, stop=self.histories.start + 1)
        reads = self._changes_scores(shorter)
        assert self.trainer.model.reads_history == reads, f"Declare reads_history = {reads}."

    def test_it_serves_new_users_unless_it_says_that_it_cannot(self) -> None:
        strangers = replace(self.histories, user=np.zeros_like(self.histories.user))
        if self.trainer.model.serves_new_users is False:
            assert self._changes_scores(strangers)
        else:
            assert np.isfinite(self._scores(strangers)).all()

    def test_it_reads_the_time_of_the_visit_only_if_it_says_so(self) -> None:
        later = replace(self.histories, query_time=self.histories.now() + 3 * DAY + 13 * HOUR)
        assert self.trainer.model.reads_query_time in (None, self._changes_scores(later))

    def test_a_run_folder_gives_back_the_same_ranks(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            result = run(dataset=Dataset(self.city, "town"), output=folder, **self._settings())
            saved = read_run(Path(folder))
            cases = make_cases(saved.data, TEST, saved.dataset.config.protocol)
            metrics, ranks = make_trainer(saved.model, saved.dataset).rank(cases)
            np.testing.assert_array_equal(ranks.rank, read_ranks(Path(folder)).rank)
        assert metrics == result.test

    @classmethod
    def _settings(cls) -> dict[str, Any]:
        quick = {"epochs": 1, "show_progress": False, "use_gpu": False}
        return {"model": cls.model, **quick, **cls.settings}

    @classmethod
    def _train(cls, city: Tables) -> tuple[PlaceTrainer, SplitData]:
        data = SplitData.from_tables(city)
        return train_model(plan_run(cls._settings()), data, None), data

    def _scores(self, histories: Histories) -> np.ndarray:
        return score_places(self.trainer.model, self.trainer.dataset, histories)[:, 1:]

    def _changes_scores(self, other: Histories) -> bool:
        return not np.allclose(self._scores(other), self._scores(self.histories), 1e-5, 1e-5)
