"""What a comparison reports."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recbole_poi.artifacts.result import Result
from recbole_poi.evaluation.metrics import higher_is_better
from recbole_poi.experiment.comparison.measures import Measures


@dataclass(frozen=True)
class Failure:
    """A run that ended in an error."""

    model: str
    seed: int
    error: str


@dataclass(frozen=True)
class Tuning:
    """What one model's budget bought.

    Attributes:
        trials: How many gave a score.
        seconds: Their time in sum.
        point: The settings that won.
        edges: Those of them that are at the edge of the space.
    """

    trials: int
    seconds: float
    point: dict[str, Any]
    edges: list[str]


@dataclass(frozen=True)
class Comparison:
    """The outcome of `compare`.

    Attributes:
        runs: Each model's results, one for each seed that finished.
        failures: The runs that did not.
        metric: The metric that chose each run's epoch, and that orders the tables.
        measures: Intervals, tests and slices, or None if no run finished.
        output: The comparison's folder.
        tuning: The models that this comparison tuned.
        tuned_before: The models whose settings came from `tuned`.
    """

    runs: dict[str, list[Result]]
    failures: list[Failure]
    metric: str
    measures: Measures | None
    output: Path
    tuning: dict[str, Tuning] = field(default_factory=dict)
    tuned_before: set[str] = field(default_factory=set)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each model and seed, with a column for each test metric."""
        runs = [(name, run) for name, own in self.runs.items() for run in own]
        rows = [{"model": name, "seed": run.seed, **run.test} for name, run in runs]
        return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["model", "seed"])

    def ranking(self, metric: str | None = None) -> list[str]:
        """Return the models, the best first."""
        metric = metric or self.metric
        means = {name: np.mean([r.test[metric] for r in own]) for name, own in self.runs.items()}
        return sorted(means, key=lambda name: means[name], reverse=higher_is_better(metric))

    def caveats(self) -> list[str]:
        """Return what a reader of any table must be told: sampled ranking, and unlike training."""
        first = {name: own[0] for name, own in self.runs.items()}
        modes = {run.protocol.get("ranking") for run in first.values()} - {None}
        caveats = [f"Ranking is sampled ({mode}), not over all places." for mode in modes]
        if self.trained_on_prefixes():
            caveats.append("‡ trained on RecBole's prefixes, and other sequential rows on windows.")
        if self.untuned():
            caveats.append("° was not tuned, and others were.")
        return caveats

    def untuned(self) -> set[str]:
        """Return the rows that were not tuned, if any other was."""
        tuned = self.tuning.keys() | self.tuned_before
        return self.runs.keys() - tuned if tuned else set()

    @property
    def imported(self) -> set[str]:
        """The rows that came as predictions from elsewhere, whose training time is unknown."""
        return {name for name, own in self.runs.items() if not own[0].training_seconds}

    def trained_on_prefixes(self) -> set[str]:
        """Return the rows that trained on prefixes, if any other trained on windows."""
        kinds = {name: own[0].sequence_batches for name, own in self.runs.items()}
        if "windows" not in kinds.values():
            return set()
        return {name for name, kind in kinds.items() if kind == "prefixes"}

    def label(self, model: str) -> str:
        """Return a row's name with its marks."""
        return model + "‡" * (model in self.trained_on_prefixes()) + "°" * (model in self.untuned())

    def training_seconds(self, model: str) -> float:
        """Return a model's mean time to fit, without evaluation, text work or embeddings."""
        return float(np.mean([run.training_seconds for run in self.runs[model]]))

    def seed_spread(self, model: str, metric: str) -> float | None:
        """Return the standard deviation of a metric over a model's seeds, if it has several."""
        values = [run.test[metric] for run in self.runs[model]]
        return float(np.std(values, ddof=1)) if len(values) > 1 else None


@dataclass(frozen=True)
class Comparisons:
    """The outcome of `compare` on several data sets.

    Attributes:
        datasets: Each data set's own comparison, by name.
        output: The folder with the tables across them.
    """

    datasets: dict[str, Comparison]
    output: Path

    @property
    def failures(self) -> list[Failure]:
        """The runs that ended in an error, on any data set."""
        return [failure for own in self.datasets.values() for failure in own.failures]

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each data set, model and seed, with a column for each test metric."""
        frames = {name: own.to_frame() for name, own in self.datasets.items()}
        return pd.concat(frames, names=["dataset"]).reset_index("dataset").reset_index(drop=True)
