"""Following a run folder that is replaced now and then."""

import hashlib
import logging
import threading
from contextlib import suppress
from pathlib import Path

from recbole_poi.artifacts.layout import RESULT
from recbole_poi.artifacts.run_folder import read_run
from recbole_poi.errors import RunFolderError, cause_of
from recbole_poi.serving.service import Service

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS = 1.0


class Watcher:
    """Holds the latest run that loaded whole. A request keeps the one that it started with.

    Attributes:
        service: That run, ready to answer.
        version: A short hash of its `result.json`, which has the checksums of its other files.
        is_stale: Whether the folder now holds something that could not be loaded.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen = self._state()
        self.service, self.version = self._load()
        self.is_stale = False

    def watch(self, stop: threading.Event) -> None:
        """Look for changes until told to stop."""
        while not stop.wait(_SECONDS_BETWEEN_LOOKS):
            self.refresh()

    def refresh(self) -> None:
        """Take up the folder if any of its files has changed."""
        state = self._state()
        if state == self._seen:
            return
        self._seen = state
        try:
            self.service, self.version = self._load()
        except Exception as error:  # Whatever is wrong with the new folder, the old one serves on.
            self.is_stale = True
            logger.warning("Still serving %s: %s", self.version, cause_of(error))
        else:
            self.is_stale = False
            logger.info("Now serving %s", self.version)

    def _load(self) -> tuple[Service, str]:
        folder, before = self._folder.resolve(), self._state()
        service = Service(read_run(folder))
        version = hashlib.sha256((folder / RESULT).read_bytes()).hexdigest()[:12]
        if self._state() != before:
            raise RunFolderError(f"{self._folder} changed while it was being read.")
        # The first answer compiles kernels and builds indexes, for which no caller should wait.
        service.writer.records(service.for_one(service.users.ids[1], top=1)[0])
        return service, version

    def _state(self) -> list[tuple[str, int, int, int]]:
        with suppress(OSError):
            found = {file.name: file.stat() for file in self._folder.iterdir()}
            return sorted(
                (name, own.st_ino, own.st_size, own.st_mtime_ns) for name, own in found.items()
            )
        return []
