"""The part of a comparison that is on one data set, and the checks that it may be continued."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from recbole_poi.artifacts.layout import RESULT, reading
from recbole_poi.artifacts.result import Result, read_result
from recbole_poi.artifacts.run_folder import read_settings
from recbole_poi.data.columns import TEST
from recbole_poi.data.indexed import SplitData
from recbole_poi.dataset import Dataset
from recbole_poi.errors import RunFolderError
from recbole_poi.experiment.comparison.entries import Entry
from recbole_poi.experiment.comparison.outcome import Failure, Tuning
from recbole_poi.experiment.loading import load_data
from recbole_poi.experiment.resuming import COMMON_SETTINGS, changed_hash, require_same
from recbole_poi.experiment.train import cases_of, require_test_cases, run_hashes
from recbole_poi.files import write_text
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.resolve import reads_text

RECORD = "comparison.json"
_FINISHED = f"runs/*/seed-*/{RESULT}"


class Sheet:
    """One data set's rows, and what has come of them so far.

    Attributes:
        entries: The rows. Tuning replaces their settings.
        common: The settings that they share.
        data: The split.
        cases: Its test cases.
        folder: Where all of it is written.
        runs: Each row's results.
        failures: The runs that gave none.
        tuning: How each row that was tuned came by its settings.
    """

    def __init__(self, entries: list[Entry], dataset: str | Dataset | None, folder: Path) -> None:
        configs = [entry.config() for entry in entries]
        self.entries, self.common, self.folder = entries, configs[0], folder
        self.data = load_data(
            self.common.settings, dataset, with_text=any(map(reads_text, configs))
        )
        self.cases = cases_of(self.common, self.data, TEST)
        require_test_cases(self.common, self.cases)
        self.runs: dict[str, list[Result]] = {}
        self.failures: list[Failure] = []
        self.tuning: dict[str, Tuning] = {}

    def claim(self) -> None:
        """Record what the folder is for, having refused one that holds other work."""
        _check_finished_runs(self.folder, self.common)
        shared = {name: self.common.settings[name] for name in COMMON_SETTINGS}
        write_text(self.folder / RECORD, json.dumps(shared))
        _check_rows(self.folder, self.entries)

    def plan(self, n_seeds: int) -> list[PlannedRun]:
        """Return every run, having checked that those which are done already may be kept."""
        planned = []
        for entry in self.entries:
            for seed in range(self.common.seed, self.common.seed + n_seeds):
                folder = self.folder / "runs" / folder_name(entry.name) / f"seed-{seed}"
                config = entry.config(seed=seed, output=folder, show_progress=False)
                _check_run(config, self.data)
                planned.append(PlannedRun(self, entry.name, config, folder))
        return planned


@dataclass(frozen=True, eq=False)
class PlannedRun:
    """One row with one seed."""

    sheet: Sheet
    name: str
    config: PlaceConfig
    folder: Path

    @property
    def key(self) -> str:
        """Rows with equal settings, which `vary` makes, have one key and share a run."""
        return json.dumps(self.config.settings | {"output": None}, sort_keys=True)


def folder_name(name: str) -> str:
    """Name a folder after a row or a data set, safely. A hash keeps apart names that look alike."""
    plain = re.sub(r"[^A-Za-z0-9+_-]+", "-", name)[:60]
    return plain if plain == name else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def _check_rows(folder: Path, entries: Sequence[Entry]) -> None:
    listed = {folder / "runs" / folder_name(entry.name) for entry in entries}
    if others := {file.parents[1] for file in folder.glob(_FINISHED)} - listed:
        raise RunFolderError(
            f"{folder} also holds {', '.join(sorted(row.name for row in others))}, which its "
            "tables would lose. List them in --models too, or give another --output."
        )


def _check_finished_runs(folder: Path, config: PlaceConfig) -> None:
    """Refuse a folder whose runs had other data, another protocol or other metrics."""
    if any(folder.glob(_FINISHED)):
        with reading(folder, RECORD):
            before = json.loads((folder / RECORD).read_bytes())
            now = {name: config.settings[name] for name in COMMON_SETTINGS}
            require_same(folder, {name: before.get(name) for name in now}, now)


def _check_run(config: PlaceConfig, data: SplitData) -> None:
    """Refuse to keep a finished run that other settings, code or data produced."""
    home = Path(config["output"])
    if not (home / RESULT).exists():
        return
    require_same(home.parent, read_settings(home), config.settings)
    if what := changed_hash(read_result(home).hashes, run_hashes(config, data)):
        raise RunFolderError(
            f"{home.parent} cannot be continued: the {what}'s hash has changed since it ran. "
            "Delete that folder to run its model again, or give another --output."
        )
