"""Out-of-fold tables: a training query reads tables that were fitted without its user."""

import math
import time
from collections.abc import Iterable
from functools import partial

import numpy as np

from recbole_poi.data.cache import Arrays
from recbole_poi.models.locus.city import City
from recbole_poi.models.locus.extractor import GroupTables
from recbole_poi.models.locus.features.base import FeatureGroup
from recbole_poi.models.locus.features.registry import GROUPS

_FOLDS = 5
_SEED = 0  # Fixed, so that runs with different seeds share the tables.
_USEFUL_QUERIES_PER_USER = 2  # More than this from each user, and another fold is used.
_SECONDS = "seconds to fit"  # Cached with the tables, so that every run is charged for them.


def fold_of_users(n_users: int) -> np.ndarray:
    """Deal the users into folds."""
    return np.random.default_rng(_SEED).permutation(n_users) % _FOLDS


def folds_needed(users: np.ndarray, n_queries: int) -> int:
    """Return how many folds give enough queries, given the user of each possible query.

    Each fold costs a fit of every table, and on a large data set one fold is plenty.
    """
    on_offer = min(len(users), _USEFUL_QUERIES_PER_USER * len(np.unique(users)))
    return min(_FOLDS, math.ceil(_FOLDS * n_queries / max(on_offer, 1)))


def fit_tables(city: City, groups: Iterable[str], *, without: int | None = None) -> GroupTables:
    """Return the tables of the groups that have any, on every user or without a fold. Cached."""
    tables = {}
    for name in groups:
        if GROUPS[name].fit is FeatureGroup.fit:
            continue
        fit = partial(_fit_group, GROUPS[name], city, without)
        tables[name] = city.data.cached(f"{name}_tables", without, fit)
        city.data.timer.cached_training_seconds += float(tables[name].pop(_SECONDS))
    return tables


def _fit_group(group_class: type[FeatureGroup], city: City, without: int | None) -> Arrays:
    start = time.perf_counter()
    arrays = group_class(city).fit(fold_of_users(city.data.shape[0]) != without)
    return arrays | {_SECONDS: np.array(time.perf_counter() - start)}
