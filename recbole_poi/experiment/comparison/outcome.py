"""What a comparison reports."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from recbole.evaluator import smaller_metrics

from recbole_poi.experiment.comparison.measures import Measures
from recbole_poi.experiment.result import Result

# How the names of stages end that are not training. Whichever run comes first pays for cached ones.
_NOT_TRAINING = (
    *("total", "data", "evaluation", "saving", "refit"),
    *("words", "sentiment", "topics", "profiles", "embedding"),
)


@dataclass(frozen=True)
class Failure:
    """A run that ended in an error."""

    model: str
    seed: int
    error: str


@dataclass(frozen=True)
class Comparison:
    """The outcome of `compare`.

    Attributes:
        runs: Each model's results, one for each seed that finished.
        failures: The runs that did not.
        metric: The metric that chose each run's epoch, and that orders the tables.
        measures: Intervals, tests and slices, or None if no run finished.
        output: The comparison's folder.
    """

    runs: dict[str, list[Result]]
    failures: list[Failure]
    metric: str
    measures: Measures | None
    output: Path

    def ranking(self, metric: str | None = None) -> list[str]:
        """Return the models, the best first."""
        metric = metric or self.metric
        means = {name: np.mean([r.test[metric] for r in own]) for name, own in self.runs.items()}
        bigger = metric.split("@")[0] not in smaller_metrics
        return sorted(means, key=lambda name: means[name], reverse=bigger)

    def training_seconds(self, model: str) -> float:
        """Return a model's mean time to fit, without evaluation or the stages that are cached."""
        runs = self.runs[model]
        spent = [
            s for r in runs for name, s in r.seconds.items() if not name.endswith(_NOT_TRAINING)
        ]
        return sum(spent) / len(runs)

    def seed_spread(self, model: str, metric: str) -> float | None:
        """Return the standard deviation of a metric over a model's seeds, if it has several."""
        values = [run.test[metric] for run in self.runs[model]]
        return float(np.std(values, ddof=1)) if len(values) > 1 else None
