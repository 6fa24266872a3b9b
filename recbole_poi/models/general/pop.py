"""The most popular places, the same for everyone."""

from typing import Any, ClassVar

import numpy as np

from recbole_poi.data.visits import Histories
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.models.closed_form import ClosedForm


class Pop(ClosedForm):
    """Scores a place by its training check-ins.

    RecBole's Pop counts a place once per batch, and counts sampled negatives.
    """

    search_space: ClassVar = {}
    can_update = True
    serves_new_users = True
    reveals_visitors = False
    reads_query_time = False

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        self.checkins = dataset.training.counts.sum(axis=0)

    def score(self, histories: Histories) -> np.ndarray:
        """Return the counts, once for each history."""
        return np.tile(self.checkins, (len(histories), 1))
