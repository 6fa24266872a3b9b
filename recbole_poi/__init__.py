"""Place recommendation from check-ins, review text, time and location, on RecBole."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from recbole_poi.errors import (
    DataError,
    ModelError,
    RequestError,
    RunFolderError,
    SettingsError,
    UnknownIdError,
    UserError,
    WriteError,
)

if TYPE_CHECKING:
    from recbole_poi.artifacts.result import Result
    from recbole_poi.convert.pipeline import convert_data
    from recbole_poi.dataset import Dataset
    from recbole_poi.experiment.comparison.outcome import Comparison, Comparisons
    from recbole_poi.experiment.comparison.runner import compare
    from recbole_poi.experiment.exporting import export
    from recbole_poi.experiment.fitting import fit
    from recbole_poi.experiment.train import run
    from recbole_poi.experiment.tuning.sweep import Sweep, tune
    from recbole_poi.models.registry import register_model
    from recbole_poi.reports.run_report import RunReport
    from recbole_poi.serving.recommender import Recommender, load

__version__ = "0.2.0.dev0"
__all__ = [
    "Comparison",
    "Comparisons",
    "DataError",
    "Dataset",
    "ModelError",
    "Recommender",
    "RequestError",
    "Result",
    "RunFolderError",
    "RunReport",
    "SettingsError",
    "Sweep",
    "UnknownIdError",
    "UserError",
    "WriteError",
    "compare",
    "convert_data",
    "export",
    "fit",
    "load",
    "register_model",
    "run",
    "tune",
]

# Imported on first use: torch and RecBole take seconds to load.
_MODULE_OF = {
    "Comparison": "experiment.comparison.outcome",
    "Comparisons": "experiment.comparison.outcome",
    "Dataset": "dataset",
    "Recommender": "serving.recommender",
    "Result": "artifacts.result",
    "RunReport": "reports.run_report",
    "Sweep": "experiment.tuning.sweep",
    "compare": "experiment.comparison.runner",
    "convert_data": "convert.pipeline",
    "export": "experiment.exporting",
    "fit": "experiment.fitting",
    "load": "serving.recommender",
    "register_model": "models.registry",
    "run": "experiment.train",
    "tune": "experiment.tuning.sweep",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
