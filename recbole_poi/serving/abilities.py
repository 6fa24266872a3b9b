"""What a loaded model makes use of, found by changing an input and watching the scores."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from recbole_poi.data.cases import longest_history
from recbole_poi.data.visits import DAY, HOUR, Histories
from recbole_poi.experiment.run_folder import SavedRun
from recbole_poi.host.scoring import score_places


class Abilities:
    """Trying the model needs no list of classes, so it holds for RecBole's and for plugins."""

    def __init__(self, run: SavedRun) -> None:
        self._run = run

    @cached_property
    def serves_new_users(self) -> bool:
        """What the model declares or, failing that, whether it does without the user's id."""
        declared = getattr(self._run.model, "serves_new_users", None)
        if declared is not None:
            return bool(declared)
        known = self._busiest_user()
        return self._score_alike(known, replace(known, user=np.zeros_like(known.user)))

    @cached_property
    def reads_query_time(self) -> bool:
        """Whether the time of the visit changes any score."""
        known = self._busiest_user()
        last = known.visits.clocks()[0][known.stop - 1]
        soon, late = (replace(known, query_time=last + w) for w in (HOUR, 3 * DAY + 13 * HOUR))
        return not self._score_alike(soon, late)

    def _busiest_user(self) -> Histories:
        visits = self._run.data.training.visits
        histories = longest_history(visits)
        if self._run.dataset.config["query_time"] == "target":
            return replace(histories, query_time=visits.clocks()[0][histories.stop - 1] + HOUR)
        return histories

    def _score_alike(self, first: Histories, second: Histories) -> bool:
        model, dataset = self._run.model, self._run.dataset
        one, other = (score_places(model, dataset, case) for case in (first, second))
        return np.array_equal(one, other)
