"""Dealing rows into training, validation and test parts."""

from dataclasses import dataclass

import numpy as np

from recbole_poi.data.columns import TEST, TRAIN, VALID
from recbole_poi.data.ordering import follows_visits, shuffle_keys

# The split has a seed of its own, so that runs with different seeds share their cases.
SPLIT_SEED = 2020
_MIN_TO_SPLIT = 3


@dataclass(frozen=True)
class SplitRule:
    """How to split.

    Attributes:
        valid: The validation share. With `leave_one_out`, any share above zero means one row.
        test: The test share, likewise.
        leave_one_out: Hold out single rows instead of shares.
        by_time: Hold out the latest rows. Otherwise the rows of a user and place move together,
            at random, and shares count those pairs.
        per_user: Apply the shares to each user instead of the whole table.
    """

    valid: float = 0.1
    test: float = 0.2
    leave_one_out: bool = False
    by_time: bool = True
    per_user: bool = True


def assign_parts(
    users: np.ndarray, places: np.ndarray, times: np.ndarray | None, rule: SplitRule
) -> np.ndarray:
    """Return TRAIN, VALID or TEST for each row, given integer codes and integer times.

    Held-out shares round down, to at least one; a user with under three rows is all training.
    Equal times keep file order where that is the order of the visits, and are shuffled otherwise.
    Without times the split is random.
    """
    if rule.by_time and times is not None:
        if follows_visits(users, places, times, None):
            return _deal(users, [times], rule)
        return _deal(users, [shuffle_keys(users, places), times], rule)
    width = int(places.max()) + 1
    pairs, pair_of_row = np.unique(users.astype(np.int64) * width + places, return_inverse=True)
    shuffled = np.random.default_rng(SPLIT_SEED).permutation(len(pairs))
    return _deal(pairs // width, [shuffled], rule)[pair_of_row]


def cold_places(n_places: int, share: float) -> np.ndarray:
    """Mark a seeded share of the places, at least one, and never the padding."""
    order = np.random.default_rng(SPLIT_SEED).permutation(n_places - 1)
    return np.r_[False, order < max(1, round(share * (n_places - 1)))]


def _deal(users: np.ndarray, keys: list[np.ndarray], rule: SplitRule) -> np.ndarray:
    """Sort each group by the keys, the last key first, and hold out the rows at its end."""
    groups = users if rule.per_user else np.zeros_like(users)
    order = np.lexsort((*keys, groups))
    sizes = np.bincount(groups)
    from_end = np.empty(len(order), dtype=np.int64)
    from_end[order] = np.cumsum(sizes)[groups[order]] - 1 - np.arange(len(order))

    def held_out(share: float) -> np.ndarray:
        # The small term keeps 0.29 * 100 from rounding down to 28.
        rows = 1 if rule.leave_one_out else np.maximum(np.floor(sizes * share + 1e-9), 1)
        return np.where((sizes >= _MIN_TO_SPLIT) & (share > 0), rows, 0)[groups]

    test, valid = held_out(rule.test), held_out(rule.valid)
    parts = np.select([from_end < test, from_end < test + valid], [TEST, VALID], TRAIN)
    return parts.astype(np.int8)
