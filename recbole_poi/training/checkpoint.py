"""The state of an unfinished training, as plain arrays and JSON."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from recbole_poi.artifacts.layout import reading
from recbole_poi.data.cache import Arrays, read_arrays
from recbole_poi.files import CHECKPOINT, replace_file, writing

SECONDS_BETWEEN_SAVES = 20.0


class Checkpoint:
    """A hidden file in the folder that a run is going to write.

    Attributes:
        folder: That folder.
        run: What identifies the run: its `settings` and its `hashes`.
        state: The trainer's state to continue from, if any.
    """

    def __init__(
        self, folder: Path, run: dict[str, Any], state: dict[str, Any] | None = None
    ) -> None:
        self.folder, self.run, self.state = folder, run, state
        self._saved_at = time.monotonic()

    @classmethod
    def read(cls, folder: Path) -> Checkpoint | None:
        """Return what an interrupted run left in a folder, if anything."""
        if not (folder / CHECKPOINT).exists():
            return None
        with reading(folder, CHECKPOINT):
            arrays = read_arrays(folder / CHECKPOINT)
            return cls(folder, *_unpack(json.loads(arrays["json"].item()), arrays))

    def is_due(self) -> bool:
        """Return whether enough work would be lost to be worth a write."""
        return time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES

    def save(self, state: dict[str, Any]) -> None:
        """Replace the file, all at once."""
        arrays: Arrays = {}
        arrays["json"] = np.array(json.dumps(_pack([self.run, state], arrays)))
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        with replace_file(self.folder / CHECKPOINT) as draft, draft.open("wb") as stream:
            np.savez(stream, allow_pickle=False, **arrays)
        self._saved_at = time.monotonic()

    def remove(self) -> None:
        """Delete the file, once the run is complete."""
        with suppress(OSError):
            (self.folder / CHECKPOINT).unlink()


def _pack(value: Any, arrays: Arrays) -> list[Any]:
    """Return a nested value as JSON pairs of kind and content, moving its arrays into `arrays`."""
    if isinstance(value, torch.Tensor | np.ndarray | np.generic):
        name, is_tensor = str(len(arrays)), isinstance(value, torch.Tensor)
        arrays[name] = np.asarray(
            value.detach().cpu() if isinstance(value, torch.Tensor) else value
        )
        return ["tensor" if is_tensor else "array", name]
    if isinstance(value, dict):
        return ["dict", [[key, _pack(own, arrays)] for key, own in value.items()]]
    if isinstance(value, list | tuple):
        return ["list" if isinstance(value, list) else "tuple", [_pack(v, arrays) for v in value]]
    return ["plain", value]


def _unpack(packed: list[Any], arrays: Arrays) -> Any:
    match packed:
        case ["tensor", name]:
            return torch.from_numpy(arrays[name])
        case ["array", name]:
            return arrays[name][()]
        case ["dict", pairs]:
            return {key: _unpack(own, arrays) for key, own in pairs}
        case ["list", elements]:
            return [_unpack(element, arrays) for element in elements]
        case ["tuple", elements]:
            return tuple(_unpack(element, arrays) for element in elements)
    return packed[1]
