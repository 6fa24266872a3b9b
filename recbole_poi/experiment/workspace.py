"""The folder of a comparison or a sweep, which outlives an interruption."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from recbole_poi.data.indexed import SplitData
from recbole_poi.errors import UserError
from recbole_poi.folders import PROPERTIES
from recbole_poi.host.loading import DATA_SETTINGS
from recbole_poi.settings import read_declarations

# Scores can be compared only between runs that agree on these.
COMMON_SETTINGS = (
    *DATA_SETTINGS,
    *("task", "targets", "known_only", "query_time"),
    *("metrics", "topk", "valid_metric", "metric_decimal_place", "seed"),
)
# These may change between an interruption and the rest of the work.
_INCIDENTAL = ("output", "data_path", "show_progress", "use_gpu", "gpu_id", "eval_batch_size")
_LOCK = ".lock"


def take_options(command: str, given: dict[str, Any]) -> dict[str, Any]:
    """Remove a command's own options from the given settings, and return them all, parsed."""
    declared = read_declarations(PROPERTIES / f"{command}.yaml")
    return {name: own.parse(given.pop(name, own.default)) for name, own in declared.items()}


@contextmanager
def occupied(folder: Path) -> Iterator[None]:
    """Keep other commands out of a folder, and clear away runs that a kill left half written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise UserError(f"Another command is writing {folder}. Wait for it to end.") from None
    except OSError as error:
        raise UserError(f"Cannot write {folder}: {error.strerror}. Choose another path.") from None
    with lock:
        for draft in (*folder.glob(".best.*.partial"), *folder.glob("runs/*/.seed-*.partial")):
            shutil.rmtree(draft, ignore_errors=True)
        yield


def write_text(file: Path, text: str) -> None:
    """Replace a file all at once, so that a kill leaves the old one or the new one."""
    draft = file.with_name(f".{file.name}.draft")
    draft.write_text(text, "utf-8", newline="")
    draft.replace(file)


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


def fingerprint(data: SplitData) -> str:
    """Return a short hash of the rows, their split and all that models read of them."""
    digest = hashlib.sha256(data.training.digest.encode())
    for column in (data.visits.user, data.visits.place, data.visits.time, data.part):
        digest.update(b"-" if column is None else column.tobytes())
    return digest.hexdigest()[:16]
