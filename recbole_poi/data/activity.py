"""Filtering by how many check-ins a user or a place has."""

import numpy as np


def active_rows(
    users: np.ndarray,
    places: np.ndarray,
    *,
    per_user: tuple[float, float],
    per_place: tuple[float, float],
) -> np.ndarray:
    """Return a mask of the rows left once both filters have been repeated until stable.

    Args:
        users: An integer code for each row's user.
        places: An integer code for each row's place.
        per_user: The least and the most check-ins that a user may have.
        per_place: The same for a place.
    """
    rows = np.arange(len(users))
    while True:
        keep = np.ones(len(rows), dtype=bool)
        for codes, (least, most) in ((users[rows], per_user), (places[rows], per_place)):
            counts = np.bincount(codes)[codes]
            keep &= (least <= counts) & (counts <= most)
        if keep.all():
            return np.bincount(rows, minlength=len(users)).astype(bool)
        rows = rows[keep]
