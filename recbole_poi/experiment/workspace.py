"""The folder of a comparison or a sweep, which outlives an interruption."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from recbole_poi.errors import UserError
from recbole_poi.host.loading import DATA_SETTINGS
from recbole_poi.properties_folder import PROPERTIES
from recbole_poi.settings import read_declarations

# Scores can be compared only between runs that agree on these.
COMMON_SETTINGS = (
    *DATA_SETTINGS,
    *("task", "targets", "known_only", "query_time"),
    *("metrics", "topk", "valid_metric", "metric_decimal_place", "seed"),
)
# These may change between an interruption and the rest of the work.
_INCIDENTAL = ("output", "data_path", "show_progress", "use_gpu", "gpu_id", "eval_batch_size")


def take_options(command: str, given: dict[str, Any]) -> dict[str, Any]:
    """Remove a command's own options from the given settings, and return them all, parsed."""
    declared = read_declarations(PROPERTIES / f"{command}.yaml")
    return {name: own.parse(given.pop(name, own.default)) for name, own in declared.items()}


def read_record(file: Path) -> Any:
    """Read a JSON file that an earlier command left."""
    try:
        return json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(f"{file} cannot be read ({error}). Give another --output.") from None


def require_same(folder: Path, before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Refuse to mix work that was done under other settings into this command's."""
    for name in {**before, **now}:
        if name not in _INCIDENTAL and before.get(name) != now.get(name):
            change = f"{name} was {before.get(name)} and is now {now.get(name)}"
            raise UserError(
                f"{folder} cannot be continued: {change}. Change it back, or give another --output."
            )
