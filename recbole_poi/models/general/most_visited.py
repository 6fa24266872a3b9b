"""The user's own most visited places."""

from typing import ClassVar

import numpy as np

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.visits import Histories
from recbole_poi.models.closed_form import ClosedForm


class MostVisited(ClosedForm):
    """Scores a place by the user's visits to it. Of two equal places, the later visited wins."""

    default_settings = read_properties("model/MostVisited")
    search_space: ClassVar = {}
    can_update = True
    serves_new_users = True
    reveals_visitors = False
    reads_query_time = False
    reads_history = True

    def score(self, histories: Histories) -> np.ndarray:
        """Return each count plus a fraction that grows with the recency of the last visit."""
        history, rows = histories.rows()
        cells = history * self.n_items + histories.visits.place[rows]
        scores = np.zeros(len(histories) * self.n_items)
        np.maximum.at(scores, cells, 1 / (1 + histories.stop[history] - rows))
        np.add.at(scores, cells, 1.0)
        return scores.reshape(len(histories), -1)
