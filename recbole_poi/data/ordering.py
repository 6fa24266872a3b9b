"""Ordering the rows that time cannot: those with equal times, and all rows of undated data."""

import numpy as np
import pandas as pd

_SAMPLED_PAIRS = 2000
_MIN_COMPARISONS = 20
# Users agree on which of two places comes first 50 to 65% of the time in real data, and always in
# a file sorted by place.
_MAX_AGREEMENT = 0.8
# Where most rows are tied, the order decides what is held out, so the evidence must be stronger.
_MAX_AGREEMENT_IF_MOSTLY_TIED = 0.6


def follows_visits(
    user: np.ndarray, place: np.ndarray, time: np.ndarray | None, part: np.ndarray | None
) -> bool:
    """Return whether a file shows that it lists each user's rows in the order of the visits.

    Its order must agree with the times and with the data's own split, and at least one of them must
    put some rows before others. The rows that they leave tied must not be
    sorted by place, or by any of its properties.
    """
    known = [column for column in (time, part) if column is not None]
    if not known:
        return False
    rows = np.argsort(user, kind="stable")
    same_user = np.diff(user[rows]) == 0
    steps = np.diff([column[rows] for column in known]) * same_user
    if (steps < 0).any() or not steps.any():
        return False
    tied = same_user & ~steps.any(axis=0)
    group = np.r_[0, np.cumsum(~tied)]
    decides_split = part is None and tied.sum() > same_user.sum() / 2
    limit = _MAX_AGREEMENT_IF_MOSTLY_TIED if decides_split else _MAX_AGREEMENT
    return all(
        _agreement_between_ties(group, place[rows], far=far) < limit for far in (False, True)
    )


def shuffle_keys(user: np.ndarray, place: np.ndarray) -> np.ndarray:
    """Return sort keys that look random, and depend on nothing but each row's user and place."""
    return pd.util.hash_array((user.astype(np.int64) << 32) + place)


def _agreement_between_ties(group: np.ndarray, place: np.ndarray, *, far: bool) -> float:
    """Return how often two places of one group have the same order in other groups.

    They are neighbours or, with `far`, half of the group apart, which shows a sort by category.
    With too few such cases to tell, the order is not shown to be real, and the result is 1.
    """
    import scipy.sparse as sp  # Slow to import, and a conversion seldom gets here.

    _, rows = np.unique((group << 32) + place, return_index=True)
    rows.sort()
    group, place = group[rows], place[rows]
    steps = np.maximum(np.bincount(group)[group] // 2, 1) if far else 1
    seconds = np.arange(len(group)) + steps
    firsts = np.flatnonzero(seconds < np.searchsorted(group, group, side="right"))
    firsts = firsts[:: 1 + len(firsts) // _SAMPLED_PAIRS]
    position = sp.csc_array((1 + np.arange(len(rows)), (group, place)))
    first, second = position[:, place[firsts]], position[:, place[seconds[firsts]]]
    gaps = (second.multiply(first > 0) - first.multiply(second > 0)).data
    comparisons = len(gaps) - len(firsts)  # Each pair also meets itself.
    if comparisons < _MIN_COMPARISONS:
        return 1.0
    return 1 - np.count_nonzero(gaps < 0) / comparisons
