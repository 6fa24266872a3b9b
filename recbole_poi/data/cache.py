"""Timing the stages of a run, and keeping their results between runs."""

import hashlib
import json
import logging
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from filelock import FileLock

from recbole_poi.code_hash import code_hash
from recbole_poi.errors import WriteError
from recbole_poi.files import replace_file

logger = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]


@dataclass
class Stages:
    """The stages of one run.

    Attributes:
        cache_folder: Where results are kept, or None to keep nothing.
        seconds: The time spent in each stage, not counting stages inside it.
        reused: The stages that were read from the cache.
    """

    cache_folder: Path | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    reused: list[str] = field(default_factory=list)

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        """Add the block's duration to a stage."""
        start, counted = time.perf_counter(), sum(self.seconds.values())
        yield
        inner = sum(self.seconds.values()) - counted
        self.seconds[stage] = self.seconds.get(stage, 0) + time.perf_counter() - start - inner

    def cached(self, stage: str, key: object, compute: Callable[[], Arrays]) -> Arrays:
        """Return a stage's arrays, computing them only if no run has for this key.

        Runs that ask at the same time wait for the first. `key` must be JSON and must cover all
        that the result depends on, apart from the code of `compute`.
        """
        with self.timed(stage):
            if self.cache_folder is None:
                return compute()
            identity = json.dumps([code_hash(compute), key], sort_keys=True)
            digest = hashlib.sha256(identity.encode())
            file = self.cache_folder / f"{stage}-{digest.hexdigest()[:24]}.npz"
            lock = FileLock(file.with_suffix(".lock"))
            try:
                lock.acquire()
            except OSError as error:
                logger.debug("Not caching %s: %s", stage, error)
                return compute()
            try:
                return self._read_or_compute(stage, file, compute)
            finally:
                lock.release()

    def _read_or_compute(self, stage: str, file: Path, compute: Callable[[], Arrays]) -> Arrays:
        try:
            with file.open("rb") as stream:
                arrays = dict(np.load(stream))
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):  # Absent, or damaged.
            logger.info("Computing %s", stage.replace("_", " "))
            arrays = compute()
            try:
                with replace_file(file) as draft, draft.open("wb") as out:
                    np.savez(out, allow_pickle=False, **arrays)
            except WriteError as error:
                logger.debug("Not caching %s: %s", stage, error)
            return arrays
        if stage not in self.seconds:
            self.reused.append(stage)
        return arrays
