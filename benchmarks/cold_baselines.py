"""Two plain ways to rank places that have no training row: by category, and by distance."""

import numpy as np

from recbole_poi.data.geo import distance_km
from recbole_poi.models.closed_form import ClosedForm
from recbole_poi.ops.indexing import unit_rows


class CategoryLikeness(ClosedForm):
    """The summed cosine between a place's categories and those of the user's places."""

    reads_history = True

    def __init__(self, config, dataset):
        super().__init__(config, dataset)
        self.kinds = unit_rows(dataset.training.places.category_matrix)

    def score(self, histories):
        return (histories.visited(self.n_items) @ self.kinds @ self.kinds.T).toarray()


class Nearness(ClosedForm):
    """A kernel density around the user's places."""

    reads_history = True

    def __init__(self, config, dataset):
        super().__init__(config, dataset)
        where = dataset.training.places.coordinates
        self.kernel = np.nan_to_num(1 / (1 + distance_km(where[:, None], where)))

    def score(self, histories):
        return histories.visited(self.n_items) @ self.kernel
