"""One trial, as a Ray worker runs it. It is given no test case."""

import copy
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch

from recbole_poi.data.cache import Stages
from recbole_poi.data.cases import Cases
from recbole_poi.data.indexed import SplitData
from recbole_poi.errors import cause_of
from recbole_poi.experiment.plan import reads_text
from recbole_poi.experiment.train import fit
from recbole_poi.experiment.tuning.space import Point
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.declared import declared_settings
from recbole_poi.host.trainer import Epoch
from recbole_poi.models.registry import is_plugin
from recbole_poi.settings import Setting, merged


@dataclass(frozen=True)
class Recipe:
    """The model and the settings that all trials share.

    It carries the class itself, since a worker does not know what the caller registered.
    """

    name: str
    model_class: type
    fixed: dict[str, Any]

    @classmethod
    def checked(
        cls, name: str, model_class: type, fixed: Point, switch_points: Sequence[Point]
    ) -> Self:
        """Parse the fixed settings. Each must be known under some searched embedding or loss."""
        known: dict[str, Setting] = {}
        for point in ({}, *switch_points):
            known = declared_settings(model_class, fixed | point) | known
        unknown = {key: value for key, value in fixed.items() if key not in known}
        recipe = cls(name, model_class, fixed)
        for point in switch_points:
            recipe.config(point, **unknown)
        return cls(name, model_class, {k: known[k].parse(value) for k, value in fixed.items()})

    def settings(self, point: Point) -> dict[str, Any]:
        """Return the fixed settings and a point, less any that its embedding or loss lacks."""
        given = merged(self.fixed, point)
        known = declared_settings(self.model_class, given)
        return {name: known[name].parse(value) for name, value in given.items() if name in known}

    def config(self, point: Point, /, **overrides: Any) -> PlaceConfig:
        """Return the configuration of one point."""
        given = self.settings(point) | overrides
        return PlaceConfig(self.name, self.model_class, given, is_plugin=is_plugin(self.name))


@dataclass(frozen=True)
class Job:
    """What reaches the workers through Ray's object store.

    Attributes:
        recipe: The model.
        data: The training rows.
        valid: The validation cases.
        dataset_folder: Where the data set and its cache are, on the nodes that have it.
        threads: How many each trial may use.
        use_gpu: Whether Ray gives each trial a GPU, which the trial then sees as its first.
    """

    recipe: Recipe
    data: SplitData
    valid: Cases
    dataset_folder: Path
    threads: int
    use_gpu: bool = False


def run_trial(point: Point, job: Job, report: Callable[[Mapping[str, Any]], None]) -> None:
    """Train on one point, and report after each validation. `score` is the best so far."""
    torch.set_num_threads(job.threads)
    # Trials on a node without the data set share the folder above their working directories.
    home = job.dataset_folder if job.dataset_folder.is_dir() else Path.cwd().parent
    stages, start, scores = Stages(home / "cache"), time.perf_counter(), []

    def tell(**values: Any) -> None:
        report({"seconds": time.perf_counter() - start, "cached": stages.reused, **values})

    try:
        config = job.recipe.config(point, show_progress=False, use_gpu=job.use_gpu, gpu_id=0)
        best = max if config["valid_metric_bigger"] else min

        def validated(epoch: Epoch) -> None:
            scores.append(epoch.valid)
            tell(epoch=epoch.epoch, score=best(scores), last=epoch.epoch == config["epochs"])

        data, valid = copy.deepcopy((job.data, job.valid))  # The store's arrays are read-only.
        trainer = fit(config, data.for_run(stages, with_text=reads_text(config)), valid, validated)
        tell(score=best(scores or [trainer.evaluate(valid)[config["valid_metric"]]]), last=True)
    except Exception as error:  # Raised, it would cost a new worker, and seconds of imports.
        tell(error=cause_of(error))
