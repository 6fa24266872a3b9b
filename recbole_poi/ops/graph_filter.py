"""ChebyCF's filter of the graph of users and places (Kim et al., SIGIR 2025)."""

import numpy as np
import scipy.sparse as sp
import torch
from numpy.polynomial import chebyshev

from recbole_poi.ops.indexing import slices
from recbole_poi.ops.sparse import SparseMatrix

_CASES_PER_BLOCK = 64  # Each sparse product is fastest while its dense side fits in cache.


def normalised(visited: sp.csr_array) -> sp.csr_array:
    """Divide each cell by the roots of its user's and its place's degrees."""
    users, places = (sp.diags_array(np.maximum(visited.sum(axis=a), 1) ** -0.5) for a in (1, 0))
    return sp.csr_array(users @ visited @ places, dtype=np.float32)


def low_frequencies(visited: sp.csr_array, rank: int, seed: int, steps: int = 12) -> np.ndarray:
    """Return the `[places, rank]` top right singular vectors of the normalised matrix."""
    matrix = SparseMatrix(normalised(visited))
    width = min(rank + rank // 4 + 10, *visited.shape)
    start = np.random.default_rng(seed).standard_normal((visited.shape[1], width), dtype=np.float32)
    basis = torch.from_numpy(start)
    for step in range(steps):  # Subspace iteration.
        basis = matrix.columns(matrix.rows(basis))
        if step % 2 or step == steps - 1:
            basis = torch.linalg.qr(basis).Q
    projected = matrix.rows(basis)
    strengths, axes = (
        part.flip(-1)[..., :rank] for part in torch.linalg.eigh(projected.T @ projected)
    )
    return (basis @ axes[:, strengths > 1e-5]).numpy()


class GraphFilter:
    """A plateau filter, as a Chebyshev polynomial, plus an ideal low-pass filter."""

    def __init__(
        self,
        visited: sp.csr_array,
        basis: np.ndarray,
        *,
        order: int,
        flatness: float,
        low_pass_weight: float,
        degree_power: float,
    ) -> None:
        self._matrix = SparseMatrix(normalised(visited))
        self._basis = basis * np.float32(low_pass_weight**0.5)
        self._scale = (np.maximum(visited.sum(axis=0), 1) ** degree_power).astype(np.float32)
        nodes = chebyshev.chebpts1(order + 1)
        plateau = 0.5 - 0.5 * np.sign(nodes) * np.abs(nodes) ** flatness
        self._coefficients = chebyshev.chebfit(nodes, plateau, order).tolist()

    def __call__(self, histories: sp.csr_array) -> np.ndarray:
        """Filter each row of a `[cases, places]` matrix."""
        signal = sp.csr_array(histories / self._scale, dtype=np.float32)
        scores = (signal @ self._basis) @ self._basis.T
        for block in slices(len(scores), _CASES_PER_BLOCK):
            columns = torch.from_numpy(signal[block].T.toarray(order="C"))
            scores[block] += self._polynomial(columns).numpy().T
        scores *= self._scale
        return scores

    def _polynomial(self, signal: torch.Tensor) -> torch.Tensor:
        """Sum the terms by Chebyshev's recurrence, in which x is I - 2 R'R."""
        total = self._coefficients[0] * signal
        before, term = None, signal
        for coefficient in self._coefficients[1:]:
            shifted = self._matrix.columns(self._matrix.rows(term)).mul_(-2).add_(term)
            before, term = term, shifted if before is None else shifted.mul_(2).sub_(before)
            total.add_(term, alpha=coefficient)
        return total
