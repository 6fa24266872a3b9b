"""One trial, as a Ray worker runs it. It is given no test case."""

import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch

from recbole_poi.artifacts.result import Epoch
from recbole_poi.config.yaml_files import merged
from recbole_poi.data.cache import ArrayCache
from recbole_poi.data.cases import Cases
from recbole_poi.data.indexed import SplitData
from recbole_poi.errors import cause_of
from recbole_poi.evaluation.metrics import check_metrics, higher_is_better
from recbole_poi.experiment.tuning.space import Point, schema_of_each_setting
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.resolve import make_config, model_schema, reads_text
from recbole_poi.host.traits import PlaceModel
from recbole_poi.models.registry import is_plugin
from recbole_poi.training.trainer import train_model


@dataclass(frozen=True)
class TrialConfig:
    """The model and the settings that all trials share.

    It carries the class itself, since a worker does not know what the caller registered.
    """

    name: str
    model_class: type[PlaceModel]
    fixed: dict[str, Any]

    @classmethod
    def checked(
        cls, name: str, model_class: type[PlaceModel], fixed: Point, switches: Sequence[Point]
    ) -> Self:
        """Parse the fixed settings. Each must be known under some searched embedding or loss."""
        known = schema_of_each_setting(model_class, fixed, [{}, *switches])
        unknown = {key: value for key, value in fixed.items() if key not in known}
        for point in switches:
            check_metrics(cls(name, model_class, fixed).resolve(point, **unknown))
        return cls(name, model_class, {k: known[k].parse(k, value) for k, value in fixed.items()})

    def settings(self, point: Point) -> dict[str, Any]:
        """Return the fixed settings and a point, less any that its embedding or loss lacks."""
        given = merged(self.fixed, point)
        schema = model_schema(self.model_class, given)
        return {name: schema.parse(name, value) for name, value in given.items() if name in schema}

    def resolve(self, point: Point, /, **overrides: Any) -> PlaceConfig:
        """Return the configuration of one point."""
        given = self.settings(point) | overrides
        return make_config(self.name, self.model_class, given, is_plugin=is_plugin(self.name))


@dataclass(frozen=True)
class TrialInputs:
    """What reaches the workers through Ray's object store.

    Attributes:
        config: The model and its fixed settings.
        data: The training rows.
        valid: The validation cases.
        cache_folder: The data set's cache, on the nodes that have the data set.
        threads: How many each trial may use.
        use_gpu: Whether Ray gives each trial a GPU, which the trial then sees as its first.
    """

    config: TrialConfig
    data: SplitData
    valid: Cases
    cache_folder: Path | None
    threads: int
    use_gpu: bool = False


def run_trial(point: Point, inputs: TrialInputs, report: Callable[[dict[str, Any]], None]) -> None:
    """Train on one point, and report after each validation. `score` is the best so far."""
    torch.set_num_threads(inputs.threads)
    folder = inputs.cache_folder
    if not (folder and folder.parent.is_dir()):
        folder = Path.cwd().parent / "cache"  # The trials of one node share this folder.
    start = time.perf_counter()
    scores = []
    try:
        config = inputs.config.resolve(point, show_progress=False, use_gpu=inputs.use_gpu, gpu_id=0)
        best = max if higher_is_better(config.valid_metric) else min
        data, valid = copy.deepcopy((inputs.data, inputs.valid))  # The store's are read-only.
        data = data.for_run(with_text=reads_text(config), cache=ArrayCache(folder))

        def tell(score: float, **progress: Any) -> None:
            scores.append(score)
            costs = {"seconds": time.perf_counter() - start, "cached": data.training.timer.reused}
            report({"score": best(scores), **costs, **progress})

        def validated(epoch: Epoch) -> None:
            tell(epoch.valid, epoch=epoch.epoch, last=epoch.epoch == config.epochs)

        trainer = train_model(config, data, valid, on_epoch=validated)
        tell(best(scores or [trainer.evaluate(valid)[config.valid_metric]]), last=True)
    except Exception as error:  # Raised, it would cost a new worker, and seconds of imports.
        report({"error": cause_of(error), "seconds": time.perf_counter() - start})
