"""What RecBole 1.2.0 needs to run on current NumPy, SciPy and torch, and to score repeatably."""

import warnings
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from recbole_poi.host.deferred import deferred_imports


class _NumpyWithFloat:
    """NumPy plus the `np.float` that it removed. Only RecBole's modules get to see it."""

    float = float

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)


def _update_cells(matrix: sp.dok_matrix, cells: dict[tuple[int, int], float]) -> None:
    rows, columns = np.array(list(cells)).T
    matrix[rows, columns] = list(cells.values())


@cache
def repaired(model_class: Any) -> type:
    """Return a model class, or a subclass that mends the RecBole model that it is or extends."""
    for base in model_class.__mro__:
        if base.__module__.startswith("recbole.") and base.__name__ in _MODEL_REPAIRS:
            bases = _MODEL_REPAIRS[base.__name__], model_class
            return type(model_class.__name__, bases, {"__module__": model_class.__module__})
    return model_class


class _NoDropoutInScores:
    """NGCF builds its dropout inside `forward`, so `eval()` does not turn it off."""

    training: bool

    @property
    def message_dropout(self) -> float:
        return self._rate if self.training else 0.0

    @message_dropout.setter
    def message_dropout(self, rate: float) -> None:
        self._rate = rate


class _BoundedSample:
    """DGCF samples more users or places than a small data set has."""

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)  # type: ignore[call-arg]
        self.cor_batch_size: int = min(self.cor_batch_size, dataset.user_num, dataset.item_num)


class _OwnListForEachUser:
    """Random gives one list to a whole batch of users."""

    n_items: int

    def full_sort_predict(self, interaction: Any) -> torch.Tensor:
        return torch.rand(len(interaction), self.n_items)


class _NegativeUserForEveryPlace:
    """LINE would search for ever for a user who has not been to a place where everyone has."""

    n_users: int

    def get_used_ids(self) -> np.ndarray:
        visitors = super().get_used_ids()  # type: ignore[misc]
        for users in visitors:
            if len(users) == self.n_users - 1:
                users.clear()
        return visitors


_MODEL_REPAIRS = {
    "DGCF": _BoundedSample,
    "LINE": _NegativeUserForEveryPlace,
    "NGCF": _NoDropoutInScores,
    "Random": _OwnListForEachUser,
}


def apply_repairs() -> None:
    """Apply every repair. Doing so twice is harmless."""
    with deferred_imports():
        import_module("recbole.evaluator")
        import_module("recbole.model.general_recommender")

    for name in ("recbole.evaluator.metrics", "recbole.data.interaction"):
        vars(import_module(name))["np"] = _NumpyWithFloat()

    # LightGCN, NGCF, GCMC and SpectralCF call this private method, which SciPy removed.
    if not hasattr(sp.dok_matrix, "_update"):
        sp.dok_matrix._update = _update_cells

    # Importing SINE turns torch's anomaly detection on for good, slowing every backward pass.
    with torch.autograd.set_detect_anomaly(torch.is_anomaly_enabled()):
        import_module("recbole.model.sequential_recommender")

    # ADMMSLIM breaks ties with fresh noise. Here they follow one fixed order.
    vars(import_module("recbole.model.general_recommender.admmslim"))["add_noise"] = lambda x: x

    # The same function as RecBole's, which takes five passes over memory.
    import_module("recbole.model.layers").FeedForward.gelu = staticmethod(torch.nn.functional.gelu)

    # Notices about RecBole's own calls to torch, on which a user can do nothing.
    warnings.filterwarnings("ignore", module=r"recbole\.")
