"""Drawing places that a user has not visited."""

import numpy as np
import scipy.sparse as sp

_MAX_DRAWS = 200


def draw_unvisited(
    visited: sp.csr_array,
    users: np.ndarray,
    rng: np.random.Generator,
    *,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Draw a place outside each user's row of `visited`, never the padding.

    Places are drawn uniformly, or in proportion to `weights`. The result is 0 where none was
    found, as for a user who has been everywhere.
    """
    n_places = visited.shape[1]
    shares = None if weights is None else weights[1:] / weights[1:].sum()
    places = np.zeros(len(users), dtype=np.int64)
    pending = np.flatnonzero(np.diff(visited.indptr)[users] < n_places - 1)
    for _ in range(_MAX_DRAWS):
        if not len(pending):
            break
        drawn = 1 + rng.choice(n_places - 1, len(pending), p=shares)
        rejected = visited[users[pending], drawn] != 0
        places[pending] = np.where(rejected, 0, drawn)
        pending = pending[rejected]
    return places
