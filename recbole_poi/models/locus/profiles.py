"""Tables that describe each place, fitted on the training rows of chosen users."""

from collections.abc import Collection
from functools import partial

import numpy as np
import scipy.sparse as sp

from recbole_poi.data.cache import Arrays
from recbole_poi.data.training import TrainingData
from recbole_poi.data.visits import count_matrix
from recbole_poi.models.factorization import factorize
from recbole_poi.text.documents import documents
from recbole_poi.text.sentiment import sentiment

_VECTOR_SIZE = 128
_FACTORS, _PENALTY, _ZERO_WEIGHT = 96, 2.0, 0.02
_MOST_WORDS = 30_000
_PRIOR_OPINIONS = 3
_SEED = 0  # Fixed, so that runs with different seeds share the tables.


def fold_of_users(n_users: int, folds: int) -> np.ndarray:
    """Deal the users into folds."""
    return np.random.default_rng(_SEED).permutation(n_users) % folds


def fit_profiles(data: TrainingData, groups: Collection[str], folds: int) -> list[Arrays]:
    """Return each group's table without each fold's users, and last with everyone. Cached.

    A training case reads the tables that lack its user, so they know nothing of its target.
    """
    fold = fold_of_users(data.shape[0], folds)
    users = [fold != number for number in range(folds + 1)]
    profiles: list[Arrays] = [{} for _ in users]
    for group in (group for group in PROFILED if group in groups):
        fit = partial(_fit, group, data, users)
        tables = data.cached(f"{group}_profiles", folds, fit)["tables"]
        for number, profile in enumerate(profiles):
            profile[group] = tables[number % len(tables)]  # One serves all if no row went into it.
    return profiles


def _fit(group: str, data: TrainingData, folds: list[np.ndarray]) -> Arrays:
    return {"tables": _FITS[group](data, folds)}


def _only(users: np.ndarray, values: sp.csr_array) -> sp.csr_array:
    return sp.diags_array(users.astype(np.float32)) @ values


def _factors(data: TrainingData, folds: list[np.ndarray]) -> np.ndarray:
    """Place factors, times the inverse root of the fixed part of a user's normal equations."""
    tables = []
    for users in folds:
        visited, rng = _only(users, data.visited), np.random.default_rng(_SEED)
        fitted = factorize(
            visited, size=_FACTORS, penalty=_PENALTY, rng=rng, zero_weight=_ZERO_WEIGHT
        )
        strengths, axes = np.linalg.eigh(fitted.places.T @ fitted.places)
        tables.append(fitted.places @ axes / np.sqrt(_ZERO_WEIGHT * strengths + _PENALTY))
    return np.stack(tables)


def opinions_of_pairs(data: TrainingData) -> sp.coo_array:
    """Return `[users, places]` mean ratings or, if there are none, sentiment levels."""
    if (ratings := data.known_rating) is not None:
        return data.pair_means(ratings).tocoo()
    found = sentiment(data)
    return found.levels.tocoo() if found else sp.coo_array(data.shape)


def _opinions(data: TrainingData, folds: list[np.ndarray]) -> np.ndarray:
    """Each place's mean rating or sentiment, standardised and shrunk towards zero."""
    tables = np.zeros((len(folds), data.shape[1]), dtype=np.float32)
    cells = opinions_of_pairs(data)
    for table, users in zip(tables, folds, strict=True):
        places, levels = cells.col[users[cells.row]], cells.data[users[cells.row]]
        if len(levels):
            totals = np.bincount(places, (levels - levels.mean()) / (levels.std() or 1), len(table))
            table[:] = totals / (np.bincount(places, minlength=len(table)) + _PRIOR_OPINIONS)
    return tables


def _words(data: TrainingData, folds: list[np.ndarray]) -> np.ndarray:
    bags, visits = documents(data), data.visits
    tables = []
    for users in folds if data.has_text else folds[:1]:
        rows = np.flatnonzero(users[visits.user])
        written = count_matrix(visits.place[rows], rows, (data.shape[1], len(visits))) @ bags.rows
        tables.append(unit_vectors(written + bags.descriptions))
    return np.stack(tables)


def _categories(data: TrainingData, folds: list[np.ndarray]) -> np.ndarray:
    return unit_vectors(data.places.category_matrix)[None]


def unit_vectors(counts: sp.csr_array) -> np.ndarray:
    """Return unit vectors whose cosines approximate those of the rows' TF-IDF weights."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    vectors = np.zeros((counts.shape[0], _VECTOR_SIZE), dtype=np.float32)
    spread = np.bincount(counts.indices, minlength=counts.shape[1])
    shared = np.argsort(-spread, kind="stable")[: min(np.count_nonzero(spread > 1), _MOST_WORDS)]
    if len(shared):
        rarity = np.log(counts.shape[0] / spread[shared]).astype(np.float32)
        weights = normalize(counts[:, shared].log1p() @ sp.diags_array(rarity))
        left, strengths, _ = randomized_svd(weights, _VECTOR_SIZE, n_iter=3, random_state=_SEED)
        vectors[:, : len(strengths)] = left * strengths
        vectors[np.diff(weights.indptr) == 0] = 0
    return normalize(vectors)


_FITS = {"taste": _factors, "opinion": _opinions, "text": _words, "category": _categories}
PROFILED = tuple(_FITS)
