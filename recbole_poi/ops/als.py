"""Probabilistic matrix factorisation, solved by alternating least squares."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import scipy.sparse as sp

from recbole_poi.jit import jit
from recbole_poi.ops.indexing import slices
from recbole_poi.ops.parallel import parallel_map

_SWEEPS = 15
_FOLD_IN_SWEEPS = 4
_ROWS_PER_BLOCK = 512
_STEPS_PER_SWEEP = 4
_START_SCALE = 0.1


@dataclass(frozen=True)
class Factors:
    """The two factors of a low-rank `[users, places]` matrix, which is `users @ places.T`."""

    users: np.ndarray
    places: np.ndarray


def factorize(
    values: sp.csr_array,
    *,
    size: int,
    penalty: float,
    rng: np.random.Generator,
    zero_weight: float = 0.0,
) -> Factors:
    """Minimise the squared error of the stored cells plus `penalty` times the squared factors.

    Args:
        values: `[users, places]`; only stored cells are observed.
        size: The length of a factor.
        penalty: The L2 penalty, the ratio of the noise's variance to the prior's.
        rng: Draws the start.
        zero_weight: Counts every other cell as a zero of this weight. PMF itself has 0.
    """
    by_user = values.astype(np.float32)
    by_place = by_user.T.tocsr()
    users, places = (rng.normal(0, _START_SCALE, (n, size)).astype("f4") for n in values.shape)
    gram, ridge = places.T @ places, penalty * np.eye(size, dtype=np.float32)
    for _ in range(_SWEEPS):
        for rows, solved, fixed in ((by_user, users, places), (by_place, places, users)):
            diagonal, axes = np.linalg.eigh(zero_weight * gram + ridge)
            _rotate(solved, axes)
            _rotate(fixed, axes)
            gram = _half_sweep(rows, solved, fixed, diagonal, 1 - zero_weight)
    return Factors(users, places)


def fold_in(
    values: sp.csr_array,
    places: np.ndarray,
    gram: np.ndarray,
    *,
    penalty: float,
    zero_weight: float,
) -> np.ndarray:
    """Return the best factors for some users' rows, given the places' and `places.T @ places`."""
    users = np.zeros((values.shape[0], places.shape[1]), dtype=np.float32)
    shared = (zero_weight * gram + penalty * np.eye(len(gram))).astype(np.float32)
    diagonal, axes = np.linalg.eigh(shared)
    seen = np.unique(values.indices)
    rows, fixed = values[:, seen].astype(np.float32), places[seen] @ axes
    for _ in range(_FOLD_IN_SWEEPS):
        _half_sweep(rows, users, fixed, diagonal, 1 - zero_weight)
    return users @ axes.T


def _rotate(factors: np.ndarray, axes: np.ndarray) -> None:
    """Change the factors' basis in place. No score changes if both sides are rotated alike."""

    def work(block: slice) -> None:
        factors[block] = factors[block] @ axes

    list(parallel_map(work, slices(len(factors), _ROWS_PER_BLOCK)))


def _half_sweep(
    rows: sp.csr_array, solved: np.ndarray, fixed: np.ndarray, diagonal: np.ndarray, extra: float
) -> np.ndarray:
    """Improve every row of `solved` in place, and return the new `solved.T @ solved`.

    The factors must be in the basis where the term that all rows' equations share is `diagonal`.
    That term then costs a row `size` products, and not `size` squared.
    """
    ends, columns = rows.indptr.astype(np.int64), rows.indices.astype(np.int64)

    def work(block: slice) -> np.ndarray:
        cells = ends[block.start : block.stop + 1], columns, rows.data
        _improve(solved[block], fixed, *cells, diagonal, np.float32(extra))
        return solved[block].T @ solved[block]

    return reduce(np.add, parallel_map(work, slices(len(solved), _ROWS_PER_BLOCK)))


@jit
def _improve(
    solved: np.ndarray,
    fixed: np.ndarray,
    ends: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    diagonal: np.ndarray,
    extra: np.float32,
) -> None:
    """Improve each row's factor by a few conjugate-gradient steps on its normal equations.

    With O the factors of the row's stored cells, they are `(diagonal + extra * O'O) x = O'values`.
    """
    residual, product = np.empty_like(solved[0]), np.empty_like(solved[0])
    for row in range(len(solved)):
        x, seen = solved[row], columns[ends[row] : ends[row + 1]]
        if not len(seen):
            x[:] = 0
            continue
        _multiply(x, fixed, seen, diagonal, extra, product)
        residual[:] = -product
        for cell in range(len(seen)):
            _add(residual, values[ends[row] + cell], fixed[seen[cell]])
        direction, norm = residual.copy(), _dot(residual, residual)
        for _ in range(_STEPS_PER_SWEEP):
            if norm < 1e-16:
                break
            _multiply(direction, fixed, seen, diagonal, extra, product)
            step = norm / _dot(direction, product)
            _add(x, step, direction)
            _add(residual, -step, product)
            norm, previous = _dot(residual, residual), norm
            direction *= norm / previous
            direction += residual


@jit
def _multiply(
    x: np.ndarray,
    fixed: np.ndarray,
    seen: np.ndarray,
    diagonal: np.ndarray,
    extra: np.float32,
    product: np.ndarray,
) -> None:
    for at in range(len(x)):
        product[at] = diagonal[at] * x[at]
    for column in seen:
        _add(product, extra * _dot(fixed[column], x), fixed[column])


@jit
def _dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for at in range(len(first)):
        total += first[at] * second[at]
    return total


@jit
def _add(target: np.ndarray, scale: np.float32, vector: np.ndarray) -> None:
    for at in range(len(target)):
        target[at] += scale * vector[at]
