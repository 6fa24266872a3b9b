"""What a run reports."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from recbole_poi.host.trainer import Epoch


@dataclass(frozen=True)
class Result:
    """The outcome of one run. All but `output` is also in the run folder's `result.json`.

    Attributes:
        model: The model, as `GRU+CAPE` if it started from an embedding.
        dataset: The data set's name.
        synthetic: Whether the data is generated, and so no evidence of accuracy.
        task: `discover` or `next`.
        protocol: The `targets`, `known_only` and `query_time` that were used.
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
        output: The run folder.
        refit: Whether the saved model was trained again on all rows, after these metrics.
        hashes: Of the `code` and the `data` that the run used. Empty for a run of 0.1.0.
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
    output: Path
    refit: bool = False
    hashes: dict[str, str] = field(default_factory=dict)
