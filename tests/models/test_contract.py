"""What every model of ours must do. A model joins by being in the registry."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import scores, trained, with_split_column

from recbole_poi.data.cases import make_cases
from recbole_poi.data.columns import TEST
from recbole_poi.data.tables import Tables
from recbole_poi.data.visits import Visits
from recbole_poi.experiment.run_folder import read_ranks, read_run
from recbole_poi.host.queries import make_query, with_places
from recbole_poi.host.scoring import score_places
from recbole_poi.host.trainer import make_trainer
from recbole_poi.models.registry import OUR_MODELS

EMBEDDED = ["GRU+Random", "GRU+SG", "GRU+POI2Vec", "GRU+GeoTeaser", "GRU+CAPE"]
RUNS = [(model, task) for model in OUR_MODELS for task in ("discover", "next")]
RUNS += [(model, "next") for model in EMBEDDED]
CLOSE = {"rtol": 1e-4, "atol": 1e-4}


@pytest.fixture(scope="module")
def source(town):
    return with_split_column(town)


@pytest.fixture(scope="module", params=RUNS, ids="-".join)
def case(request, source):
    model, task = request.param
    trainer, data = trained(source, model, task=task, use_gpu=False)
    histories = make_cases(data, TEST, trainer.config.protocol).histories.take(slice(0, 40))
    return model, task, trainer, histories


def test_scores_are_finite_and_padding_is_last(case):
    *_, trainer, histories = case
    every = score_places(trainer.model, trainer.dataset, histories)
    assert every.shape == (40, 91)
    assert np.abs(every[:, 1:]).max() < 1e30
    assert (every[:, 0] == -np.inf).all()


def test_the_caller_may_write_on_the_scores(case):
    *_, trainer, histories = case
    for some in (histories, histories.take(slice(0, 1))):
        before = scores(trainer, some).copy()
        scores(trainer, some)[:] = -7
        np.testing.assert_array_equal(scores(trainer, some), before)


def test_pair_scores_match_the_full_ranking(case):
    *_, trainer, histories = case
    cases, places = np.arange(40), np.arange(40) * 2 + 1
    with torch.no_grad():
        query = with_places(make_query(trainer.dataset, histories), cases, places)
        pairs = trainer.model.predict(query)
    np.testing.assert_allclose(pairs, scores(trainer, histories)[cases, places - 1], **CLOSE)


def test_batch_size_and_padding_change_no_score(case):
    *_, trainer, histories = case
    alone = [scores(trainer, histories.take(slice(at, at + 1))) for at in range(0, 40, 5)]
    np.testing.assert_allclose(np.vstack(alone), scores(trainer, histories)[::5], **CLOSE)


def test_nothing_after_a_history_changes_its_scores(case):
    *_, trainer, histories = case
    one = histories.take(slice(20, 21))
    visits, rng = one.visits, np.random.default_rng(0)
    rows = np.arange(len(visits))
    hidden = (rows < one.start[0]) | (rows >= one.stop[0])
    later = np.where(hidden, rng.integers(10**6, size=len(rows)), 0)
    place = np.where(hidden, rng.integers(1, 91, len(rows)), visits.place)
    other = Visits(visits.user, place, visits.time + later, visits.local_time + later)
    np.testing.assert_array_equal(scores(trainer, replace(one, visits=other)), scores(trainer, one))


def test_the_seed_repeats_and_held_out_rows_change_nothing_learned(case, source):
    model, task, trainer, histories = case
    checkins = source.checkins.copy()
    held_out = checkins["split"] != "train"
    checkins.loc[held_out, ["text", "rating"]] = ["Vile sushi, rude bartender!", 1.0]
    checkins.loc[held_out, "item_id"] = checkins["item_id"][held_out].to_numpy()[::-1]
    checkins.loc[held_out, "timestamp"] += 86_400 * 30
    again, _ = trained(Tables(checkins, source.places), model, task=task, use_gpu=False)
    np.testing.assert_array_equal(scores(again, histories), scores(trainer, histories))


def test_a_model_reads_histories_only_if_it_says_so(case):
    *_, trainer, histories = case
    shorter = replace(histories, stop=histories.start + 1)
    changed = not np.array_equal(scores(trainer, shorter), scores(trainer, histories))
    assert changed == trainer.dataset.traits.reads_history


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_run_folder_gives_back_the_same_ranks(case, run, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    model, task, *_ = case
    result = run(model, task=task, use_gpu=device == "cuda")
    saved = read_run(result.output)
    cases = make_cases(saved.data, TEST, saved.dataset.config.protocol)
    metrics, ranks = make_trainer(saved.model, saved.dataset).rank(cases)
    if device == "cpu":
        np.testing.assert_array_equal(ranks.rank, read_ranks(result.output).rank)
    assert metrics == pytest.approx(result.test, abs=0.02 * (device == "cuda"))
