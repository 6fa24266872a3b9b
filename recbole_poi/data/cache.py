"""Keeping the results of slow stages between runs."""

import hashlib
import json
import logging
import zipfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from recbole_poi.code_hash import code_hash
from recbole_poi.errors import WriteError
from recbole_poi.files import replace_file

logger = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]


class ArrayCache:
    """Named arrays, kept in a folder or, with no folder, in memory."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self._in_memory: dict[str, Arrays] = {}

    def get(self, stage: str, key: object, compute: Callable[[], Arrays]) -> tuple[Arrays, bool]:
        """Return a stage's arrays, and whether they were there already.

        Processes that ask at the same time wait for the first. `key` must be JSON, and must cover
        all that the result depends on apart from the code of `compute`. A folder that cannot be
        written only makes runs slower.
        """
        identity = json.dumps([code_hash(compute), key], sort_keys=True)
        name = f"{stage}-{hashlib.sha256(identity.encode()).hexdigest()[:24]}"
        if self.folder is None:
            was_there = name in self._in_memory
            if not was_there:
                self._in_memory[name] = compute()
            return {key: array.copy() for key, array in self._in_memory[name].items()}, was_there
        file = self.folder / f"{name}.npz"
        with ExitStack() as stack:
            with suppress(OSError):
                stack.enter_context(FileLock(file.with_suffix(".lock")))
            with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile):  # Absent, or damaged.
                return read_arrays(file), True
            logger.info("Computing %s", stage.replace("_", " "))
            arrays = compute()
            with suppress(WriteError), replace_file(file) as draft, draft.open("wb") as stream:
                np.savez(stream, allow_pickle=False, **arrays)
            return arrays, False


def read_arrays(file: Path) -> Arrays:
    """Read an `.npz` file. One that holds a pickle is refused."""
    with file.open("rb") as stream:
        return dict(np.load(stream))
