"""What a run reports."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from recbole_poi.artifacts.layout import (
    CHECKINS,
    PLACES,
    RANKS,
    RESULT,
    check_files,
    read_record,
    reading,
    seal,
)
from recbole_poi.data import columns as col
from recbole_poi.data.cache import read_arrays
from recbole_poi.data.cases import Protocol, make_cases
from recbole_poi.data.columns import TEST
from recbole_poi.data.indexed import SplitData
from recbole_poi.errors import RunFolderError
from recbole_poi.evaluation.ranks import Ranks


@dataclass(frozen=True)
class Epoch:
    """A point of the learning curve. `seconds` counts from the start of the first epoch."""

    epoch: int
    seconds: float
    loss: float
    valid: float


@dataclass(frozen=True)
class Result:
    """The outcome of one run. All but `output` is also in the run folder's `result.json`.

    Attributes:
        model: The model, as `GRU+CAPE` if it started from an embedding.
        dataset: The data set's name.
        synthetic: Whether the data is generated, and so no evidence of accuracy.
        task: `discover` or `next`.
        protocol: The `targets`, `known_only` and `query_time` that were used, and any other
            setting of the cases that was given, such as a sampled `ranking`.
        seed: The model's seed.
        reads_history: False for a model that scores from a user's id, which later rows only mask.
        cases: How many validation and test cases were scored.
        dropped_cases: How many were left out for having no history.
        valid: Validation metrics of the best epoch.
        test: Test metrics of that epoch.
        best_epoch: That epoch, from 1.
        curve: The loss and the validation score after each epoch that was validated.
        notes: What the model left out or substituted.
        seconds: The total, and the time of each stage.
        cached: The stages that were read from the cache.
        manifest: The data set's manifest.
        versions: The versions of this package and the libraries that affect results.
        output: The run folder. None for a model that `fit` trained and that is not saved.
        refit: Whether the saved model was trained again on all rows, after these metrics.
        hashes: Of the `code` and the `data` that the run used. Empty after `fit`, and in 0.1.0.
        training_seconds: The time to fit, without evaluation, text work or embeddings.
        split: The rule that split the rows, and how many each part has. Empty in 0.1.0.
        sequence_batches: Whether a sequential model trained on `windows` or on `prefixes`.
    """

    model: str
    dataset: str
    synthetic: bool
    task: str
    protocol: dict[str, Any]
    seed: int
    reads_history: bool
    cases: dict[str, int]
    dropped_cases: dict[str, int]
    valid: dict[str, float]
    test: dict[str, float]
    best_epoch: int
    curve: list[Epoch]
    notes: list[str]
    seconds: dict[str, float]
    cached: list[str]
    manifest: dict[str, Any]
    versions: dict[str, str]
    output: Path | None
    refit: bool = False
    hashes: dict[str, str] = field(default_factory=dict)
    training_seconds: float = 0.0
    split: str = ""
    sequence_batches: str | None = None

    def predictions(self) -> pd.DataFrame:
        """Return a row for each test target, read from the run folder.

        The columns are `case`, `user_id`, `item_id`, the target's `rank` from 1, and `top`, the
        list of places that the model ranked first for that case.
        """
        if self.output is None or not self.test:
            raise RunFolderError("This model learned from every row, so it has no test targets.")
        if RANKS not in read_record(self.output)["checksums"]:
            raise RunFolderError(
                f"{self.output} has no test ranks. Use the folder that training wrote."
            )
        check_files(self.output, [CHECKINS, PLACES])
        ranks = read_ranks(self.output)
        data = SplitData.load(self.output)
        users = ranks.user
        if users is None:  # A folder of 0.1.0, whose cases must be made again.
            users = make_cases(data, TEST, Protocol(self.task, **self.protocol)).histories.user
        if len(users) != len(ranks.top):
            raise RunFolderError(f"{self.output} does not record its test cases. Train it again.")
        place_ids = np.array(data.training.places.ids, dtype=object)
        tops = [place_ids[top[top > 0]].tolist() for top in ranks.top]
        return pd.DataFrame(
            {
                "case": ranks.case,
                col.USER: np.array(data.training.user_ids)[users[ranks.case]],
                col.PLACE: place_ids[ranks.place],
                "rank": ranks.rank,
                "top": [tops[case] for case in ranks.case],
            }
        )


def write_result(folder: Path, result: Result, ranks: Ranks | None) -> None:
    """Write the rank of every test target and then the result, which completes a run folder."""
    if ranks is not None:
        np.savez_compressed(folder / RANKS, **vars(ranks))
    seal(folder, {name: value for name, value in asdict(result).items() if name != "output"})


def read_result(folder: Path) -> Result:
    """Read a run folder's result."""
    record = read_record(folder)
    del record["checksums"], record["format_version"]
    with reading(folder, RESULT):
        return TypeAdapter(Result).validate_python(record | {"output": folder})


def read_ranks(folder: Path) -> Ranks:
    """Read the ranks of a run's test targets."""
    check_files(folder, [RANKS])
    with reading(folder, RANKS):
        return Ranks(**read_arrays(folder / RANKS))
