"""A vector for a user that training never saw, with the place vectors held fixed."""

import numpy as np
import scipy.sparse as sp

# In units of the mean eigenvalue of Q'Q, so that it suits any catalogue. Chosen on validation rows.
_PENALTY = 1.0


def folding_matrix(places: np.ndarray) -> np.ndarray:
    """Return the inverse of `Q'Q + penalty * I` for `[places, d]` vectors Q, padding first."""
    real = places[1:].astype(np.float64)
    gram = real.T @ real
    ridge = _PENALTY * np.trace(gram) / len(gram)
    return np.linalg.inv(gram + ridge * np.eye(len(gram))).astype(places.dtype)


def fold_in(visited: sp.csr_array, places: np.ndarray, folding: np.ndarray) -> np.ndarray:
    """Return the vectors whose scores best fit 1 at visited places and 0 at all others."""
    return visited @ places @ folding


def fold_in_like(
    trained: np.ndarray, rows: np.ndarray, visited: sp.csr_array, fixed: np.ndarray
) -> np.ndarray:
    """Fold in some rows of `visited`, on the scale of the trained vectors that they will join."""
    folded = fold_in(visited, fixed, folding_matrix(fixed))
    is_trained = trained.any(axis=1)
    scale = np.linalg.norm(trained[is_trained]) / max(
        float(np.linalg.norm(folded[is_trained])), 1e-12
    )
    return scale * folded[rows]
