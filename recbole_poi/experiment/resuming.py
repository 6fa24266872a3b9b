"""What must stay the same when a comparison or a sweep is continued."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from recbole_poi.config.run_settings import DataSettings, EvaluationSettings
from recbole_poi.errors import RunFolderError

# Scores can be compared only between runs that agree on these.
COMMON_SETTINGS = (*DataSettings.model_fields, *EvaluationSettings.model_fields, "seed")
# These may change between an interruption and the rest of the work.
_INCIDENTAL = (
    "output",
    "checkpoint_dir",
    "data_path",
    "show_progress",
    "use_gpu",
    "gpu_id",
    "eval_batch_size",
)


def require_same(folder: Path, before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Refuse to mix work that was done under other settings into this command's."""
    for name in {**before, **now}:
        if name not in _INCIDENTAL and before.get(name) != now.get(name):
            change = f"{name} was {before.get(name)} and is now {now.get(name)}"
            raise RunFolderError(
                f"{folder} cannot be continued: {change}. Change it back, or give another --output."
            )


def changed_hash(before: Mapping[str, str], now: Mapping[str, str]) -> str | None:
    """Return what has another hash than it had, such as `code` or `data`, if anything has."""
    return next((what for what, value in now.items() if before.get(what) != value), None)
