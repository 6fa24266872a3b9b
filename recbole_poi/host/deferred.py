"""Importing RecBole without the packages that only a few of its parts call."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

# RecBole does not declare kmeans_pytorch, whose absence would take every model down with LDiffRec.
# The others take a third of the time that a short command runs.
_CALLED = {
    "kmeans_pytorch": ("kmeans",),
    "sklearn.linear_model": ("ElasticNet",),
    "sklearn.metrics": ("auc", "mean_absolute_error", "mean_squared_error"),
    "sklearn.utils.extmath": ("randomized_svd",),
    "torch.utils.tensorboard": ("SummaryWriter",),
}
# SLIMElastic names this class only to silence it, which its base class does as well.
_WARNINGS = {"sklearn.exceptions": {"ConvergenceWarning": UserWarning}}


@contextmanager
def deferred_imports() -> Iterator[None]:
    """Give code that is imported inside this block stand-ins, which import at their first call."""
    contents: dict[str, Any] = {
        module: {name: _on_call(module, name) for name in names}
        for module, names in _CALLED.items()
    }
    absent = {k: v for k, v in (contents | _WARNINGS).items() if k not in sys.modules}
    for module, names in absent.items():
        sys.modules[module] = ModuleType(module)
        vars(sys.modules[module]).update(names)
    try:
        yield
    finally:
        for module in absent:
            del sys.modules[module]


def _on_call(module: str, name: str) -> Callable[..., Any]:
    return lambda *args, **kwargs: getattr(import_module(module), name)(*args, **kwargs)
