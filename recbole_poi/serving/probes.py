"""Finding what a model makes use of, where it does not say, by changing an input."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from recbole_poi.artifacts.run_folder import TrainedRun
from recbole_poi.data.cases import longest_history
from recbole_poi.data.visits import DAY, HOUR, Histories
from recbole_poi.evaluation.scoring import score_places


class Probes:
    """Answers from a model's declarations or, failing those, by trying it on the busiest user."""

    def __init__(self, run: TrainedRun) -> None:
        self._run = run

    @cached_property
    def serves_new_users(self) -> bool:
        """Whether the model does without the user's id."""
        if self._run.model.serves_new_users is not None:
            return self._run.model.serves_new_users
        known = self._busiest_user(wait=HOUR)
        return self._score_alike(known, replace(known, user=np.zeros_like(known.user)))

    @cached_property
    def reads_query_time(self) -> bool:
        """Whether the time of the visit changes any score."""
        if self._run.model.reads_query_time is not None:
            return self._run.model.reads_query_time
        soon = self._busiest_user(wait=HOUR)
        return not self._score_alike(soon, self._busiest_user(wait=3 * DAY + 13 * HOUR))

    def _busiest_user(self, wait: int) -> Histories:
        histories = longest_history(self._run.data.training.visits)
        if self._run.dataset.config.query_time == "target":
            return replace(histories, query_time=histories.now() + wait)
        return histories

    def _score_alike(self, first: Histories, second: Histories) -> bool:
        score = partial(score_places, self._run.model, self._run.dataset)
        return np.array_equal(score(first), score(second))
