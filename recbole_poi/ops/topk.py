"""Turning scores into ranks. Equal scores follow one fixed, seeded order of the places."""

from functools import lru_cache

import numpy as np

from recbole_poi.jit import exact_jit

_TIE_SEED = 0
_LONG_LIST = 60
_GROUPS_PER_PLACE_KEPT = 8


@lru_cache(maxsize=4)
def tie_order(n_places: int) -> np.ndarray:
    """Return each place's position among places of equal score."""
    return np.random.default_rng(_TIE_SEED).permutation(n_places).astype(np.int32)


def target_ranks(scores: np.ndarray, cases: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the rank, from 1, of each given place in its case's row of scores."""
    return _ranks(scores, cases, places, tie_order(scores.shape[1]))


def top_places(scores: np.ndarray, count: int) -> np.ndarray:
    """Return each row's best places in order. Minus infinity never ranks; 0 fills short rows."""
    floors = np.full(len(scores), -np.inf, dtype=scores.dtype)
    if _LONG_LIST < count < scores.shape[1]:  # A floor saves most insertions.
        floors = _floors(scores, count)
    return _top(scores, count, tie_order(scores.shape[1]), floors)


def _floors(scores: np.ndarray, count: int) -> np.ndarray:
    """Bound each row's `count`-th best score from below, by the maxima of groups of places."""
    groups = min(_GROUPS_PER_PLACE_KEPT * count, scores.shape[1])
    whole = scores[:, : scores.shape[1] // groups * groups]
    maxima = whole.reshape(len(scores), whole.shape[1] // groups, groups).max(axis=1)
    return np.partition(maxima, -count, axis=1)[:, -count].copy()


@exact_jit
def _ranks(
    scores: np.ndarray, cases: np.ndarray, places: np.ndarray, ties: np.ndarray
) -> np.ndarray:
    ranks = np.empty(len(cases), dtype=np.int64)
    for target in range(len(cases)):
        row = scores[cases[target]]
        score, tie = row[places[target]], ties[places[target]]
        ahead = level = np.int32(0)
        for other in range(len(row)):
            ahead = np.int32(ahead + (row[other] > score))
            level = np.int32(level + (row[other] == score))
        if level > 1:
            for other in range(len(row)):
                ahead = np.int32(ahead + ((row[other] == score) & (ties[other] < tie)))
        ranks[target] = ahead + 1
    return ranks


@exact_jit
def _top(scores: np.ndarray, count: int, ties: np.ndarray, floors: np.ndarray) -> np.ndarray:
    best = np.zeros((len(scores), count), dtype=np.int64)
    for case in range(len(scores)):
        row, top = scores[case], best[case]
        filled, floor = 0, floors[case]
        for place in range(len(row)):
            score = row[place]
            if score < floor or score == -np.inf:
                continue
            slot = filled
            while slot > 0:
                above = top[slot - 1]
                if row[above] > score or (row[above] == score and ties[above] < ties[place]):
                    break
                if slot < count:
                    top[slot] = above
                slot -= 1
            if slot < count:
                top[slot] = place
                filled = min(filled + 1, count)
                if filled == count:
                    floor = row[top[-1]]
    return best
