"""Place recommendation from check-ins, review text, time and location, on RecBole."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from recbole_poi.errors import UserError

if TYPE_CHECKING:
    from recbole_poi.convert.pipeline import convert_data as convert_data
    from recbole_poi.experiment.comparison.runner import compare as compare
    from recbole_poi.experiment.result import Result as Result
    from recbole_poi.experiment.train import run as run
    from recbole_poi.experiment.tuning.sweep import tune as tune
    from recbole_poi.models.registry import register_model as register_model
    from recbole_poi.serving.recommender import Recommender as Recommender
    from recbole_poi.serving.recommender import load as load

__version__ = "0.1.0"

# Imported on first use: torch and RecBole take seconds to load.
_HOMES = {
    "Recommender": "serving.recommender",
    "Result": "experiment.result",
    "compare": "experiment.comparison.runner",
    "convert_data": "convert.pipeline",
    "load": "serving.recommender",
    "register_model": "models.registry",
    "run": "experiment.train",
    "tune": "experiment.tuning.sweep",
}
__all__ = ["UserError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
