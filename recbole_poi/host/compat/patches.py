"""The changes to the whole process that RecBole 1.2.0 needs on current NumPy, SciPy and torch."""

import warnings
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

# RecBole's own calls that torch warns of, about which a user can do nothing.
_NOTICES = (
    r".*torch\.cuda\.amp\.GradScaler",
    r".*torch\.sparse\.SparseTensor",
    r"Sparse (CSR tensor support|invariant checks)",
    r"Creating a tensor from a list of numpy",
    r"The given NumPy array is not writable",
)


class _NumpyWithFloat:
    """NumPy plus the `np.float` that it removed. Only RecBole's modules get to see it."""

    float = float

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)


def restore_numpy_float(module: str) -> None:
    """Import one of RecBole's modules, and let it use `np.float`."""
    vars(import_module(module))["np"] = _NumpyWithFloat()


def _update_cells(matrix: sp.dok_matrix, cells: dict[tuple[int, int], float]) -> None:
    rows, columns = np.array(list(cells)).T
    matrix[rows, columns] = list(cells.values())


def apply_patches() -> None:
    """Apply every patch. Doing so twice is harmless."""
    restore_numpy_float("recbole.data.interaction")

    # LightGCN, NGCF, GCMC and SpectralCF call this private method, which SciPy removed.
    if not hasattr(sp.dok_matrix, "_update"):
        sp.dok_matrix._update = _update_cells

    # Importing SINE turns torch's anomaly detection on for good, slowing every backward pass.
    with torch.autograd.set_detect_anomaly(torch.is_anomaly_enabled()):
        import_module("recbole.model.sequential_recommender")

    for notice in _NOTICES:
        warnings.filterwarnings("ignore", notice, module=r"recbole\.")
