"""Metrics of the recommended places themselves: their kinds, their distance, and their variety."""

import numpy as np

from recbole_poi.data.catalogue import Catalogue
from recbole_poi.data.geo import distance_km
from recbole_poi.evaluation.ranks import Ranks
from recbole_poi.ops.indexing import count_matrix, unit_rows

CATEGORY_ACCURACY, DISTANCE_ERROR, DIVERSITY = "category_accuracy", "distance_error_km", "diversity"
LIST_METRICS = (CATEGORY_ACCURACY, DISTANCE_ERROR, DIVERSITY)
_LIST_LENGTH = 10


def list_values(ranks: Ranks, places: Catalogue) -> dict[str, np.ndarray]:
    """Return each case's value of those that the data allows, or NaN where it has none.

    Category accuracy is whether the first place shares a category with any target. Distance error
    is from that place to the nearest target. Diversity is the mean cosine distance between the
    categories of the top ten places, over the pairs in which both have any.
    """
    n_cases, values = len(ranks.top), {}
    first = ranks.top[ranks.case, 0]
    if places.has_coordinates:
        values[DISTANCE_ERROR] = np.full(n_cases, np.nan)
        km = distance_km(places.coordinates[first], places.coordinates[ranks.place])
        np.fmin.at(values[DISTANCE_ERROR], ranks.case, km)
    if any(places.categories):
        kinds = unit_rows(places.category_matrix)
        shared = (kinds[first] * kinds[ranks.place]).sum(axis=1)
        values[CATEGORY_ACCURACY] = (np.bincount(ranks.case, shared, n_cases) > 0).astype(float)

        top = ranks.top[:, :_LIST_LENGTH]
        listed = count_matrix(
            np.arange(n_cases).repeat(top.shape[1]), top.ravel(), (n_cases, len(places))
        )
        count = listed @ (np.diff(kinds.indptr) > 0)
        cosines = (listed @ kinds).power(2).sum(axis=1) - count  # Over ordered pairs.
        values[DIVERSITY] = 1 - cosines / np.where(count > 1, count * (count - 1), np.nan)
    return values
