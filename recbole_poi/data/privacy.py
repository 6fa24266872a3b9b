"""What an answer may not disclose: where someone lives, and what a few people did."""

import re

import numpy as np

from recbole_poi.data.catalogue import Catalogue
from recbole_poi.data.columns import PRIVATE

# A statement about fewer people than this could tell one user what another did.
MIN_PEOPLE = 3

# What Foursquare, Gowalla and people's own tables call a place where someone lives.
_HOME_CATEGORIES = {
    "apartment",
    "apartment or condo",
    "college residence hall",
    "condo",
    "home",
    "home (private)",
    "house",
    "housing development",
    "private home",
    "private residence",
    "residence",
    "residential building",
    "residential building (apartment / condo)",
    "trailer park",
}
_LIST_SEPARATOR = re.compile(r"\s*[|,;>]\s*")  # In a list of categories that was left unsplit.


def private_places(places: Catalogue, n_visitors: np.ndarray) -> np.ndarray:
    """Mark the places that may be someone's home.

    A place is private if its category or its `private` column says so. One with a position and no
    category is also private if it has a single visitor, unless that column says that it is not.
    """
    homes = {name for name in places.category_names if _is_home(name)}
    by_category = np.array([not homes.isdisjoint(categories) for categories in places.categories])
    stated = np.r_[np.nan, places.table.reindex(columns=[PRIVATE])[PRIVATE].to_numpy(float)]

    has_position = ~np.isnan(places.coordinates[:, 0])
    has_category = np.diff(places.category_matrix.indptr) > 0
    suspected = has_position & ~has_category & (n_visitors == 1) & np.isnan(stated)
    return by_category | (stated > 0) | suspected


def _is_home(category: str) -> bool:
    return not _HOME_CATEGORIES.isdisjoint(_LIST_SEPARATOR.split(category.casefold()))
