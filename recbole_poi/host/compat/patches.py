"""The changes to the whole process that RecBole 1.2.0 needs on current NumPy, SciPy and torch."""

import warnings
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from recbole.config import Config
from recbole.data.dataset import Dataset
from recbole.utils import FeatureType

# RecBole's own calls that torch warns of, about which a user can do nothing.
_NOTICES = (
    r".*torch\.cuda\.amp\.",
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


class _TorchWithPickles:
    """torch with its old `load`, for RecBole's trainer to read the checkpoint that it wrote."""

    load = staticmethod(partial(torch.load, weights_only=False))

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)


def _fill_missing(dataset: Dataset) -> None:
    """Do what RecBole's chained `fillna` did before pandas 3, where it changes nothing."""
    for table in (getattr(dataset, name) for name in dataset.feat_name_list):
        for field in table:
            kind = dataset.field2type[field]
            if kind in (FeatureType.TOKEN, FeatureType.FLOAT):
                fill = 0 if kind == FeatureType.TOKEN else table[field].mean()
                table[field] = table[field].fillna(fill)
            else:
                empty = np.array([], np.int64 if kind == FeatureType.TOKEN_SEQ else float)
                table[field] = [empty if isinstance(v, float) else v for v in table[field]]


def _mend_quick_start() -> None:
    """Let RecBole's own `run_recbole` work. No run of ours goes through any of this."""
    Config.compatibility_settings = lambda _: None  # It copies names that NumPy has removed.
    Dataset._fill_nan = _fill_missing
    vars(import_module("recbole.trainer.trainer"))["torch"] = _TorchWithPickles()


def apply_patches() -> None:
    """Apply every patch. Doing so twice is harmless."""
    restore_numpy_float("recbole.data.interaction")

    _mend_quick_start()

    # LightGCN, NGCF, GCMC and SpectralCF call this private method, which SciPy removed.
    if not hasattr(sp.dok_matrix, "_update"):
        sp.dok_matrix._update = _update_cells

    # Importing SINE turns torch's anomaly detection on for good, slowing every backward pass.
    with torch.autograd.set_detect_anomaly(torch.is_anomaly_enabled()):
        import_module("recbole.model.sequential_recommender")

    for notice in _NOTICES:
        warnings.filterwarnings("ignore", notice, module=r"recbole\.")
