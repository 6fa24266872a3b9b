"""Small helpers for ranges and sparse counts."""

import numpy as np
import scipy.sparse as sp


def slices(length: int, size: int) -> list[slice]:
    """Cut `0:length` into pieces of `size`, or of one if that is less."""
    size = max(1, size)
    return [slice(start, start + size) for start in range(0, length, size)]


def spans(start: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Expand the ranges `start[i]:stop[i]`: return each element's range and its value."""
    lengths = stop - start
    owner = np.repeat(np.arange(len(start)), lengths)
    return owner, np.arange(len(owner)) + (stop - np.cumsum(lengths))[owner]


def count_matrix(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    """Return how often each (row, column) pair occurs."""
    return sp.csr_array((np.ones(len(rows), dtype=np.float32), (rows, columns)), shape=shape)


def unit_rows(matrix: sp.csr_array) -> sp.csr_array:
    """Scale each row to a length of one. An empty row stays empty."""
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return sp.csr_array(sp.diags_array(1 / np.maximum(lengths, 1e-12)) @ matrix)
