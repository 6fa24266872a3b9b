"""User-based collaborative filtering."""

from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from pydantic import Field

from recbole_poi.config.schema import Settings
from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.visits import Histories
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.models.closed_form import ClosedForm
from recbole_poi.ops.indexing import slices

_SIMILARITIES_PER_BLOCK = 1 << 22


def keep_largest(rows: sp.csr_array, count: int) -> None:
    """Keep each row's `count` largest values, and any that tie with the last of them."""
    for row in np.flatnonzero(np.diff(rows.indptr) > count):
        values = rows.data[rows.indptr[row] : rows.indptr[row + 1]]
        values[values < np.partition(values, -count)[-count]] = 0
    rows.eliminate_zeros()


class UCFSettings(Settings):
    neighbours: int = Field(ge=0, description="How many of the most similar users vote; 0 is all.")


class UCF(ClosedForm):
    """Scores a place by the summed cosine between a history and each of its other visitors."""

    settings_class: ClassVar[type[Settings]] = UCFSettings
    default_settings = read_properties("model/UCF")
    search_space = read_properties("search/UCF")
    reads_query_time = False
    reads_history = True
    can_update = True
    serves_new_users = True  # The id serves only to leave out the user's own vote.

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        self.neighbours = config.neighbours
        self.visited = dataset.training.visited
        self.visitors = self.visited.T.tocsr()
        self.sizes = np.diff(self.visited.indptr)

    def score(self, histories: Histories) -> np.ndarray:
        """Let the neighbours of each history vote."""
        seen = histories.visited(self.n_items)
        blocks = slices(len(histories), _SIMILARITIES_PER_BLOCK // self.n_users)
        return np.vstack([self._votes(seen[block], histories.user[block]) for block in blocks])

    def _votes(self, seen: sp.csr_array, users: np.ndarray) -> np.ndarray:
        alike = seen @ self.visitors
        case, other = np.repeat(np.arange(len(users)), np.diff(alike.indptr)), alike.indices
        alike.data /= np.sqrt(np.diff(seen.indptr)[case].astype(float) * self.sizes[other])
        alike.data[other == users[case]] = 0
        if self.neighbours:
            keep_largest(alike, self.neighbours)
        return (alike @ self.visited).toarray()
