"""A whole sweep: plan it, run or resume its trials, then train and test the winner."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from recbole_poi.artifacts.layout import RESULT, choose_folder
from recbole_poi.artifacts.result import Result, read_result
from recbole_poi.artifacts.run_folder import read_settings
from recbole_poi.config.run_settings import TuneOptions
from recbole_poi.config.schema import Schema
from recbole_poi.config.yaml_files import gather_settings
from recbole_poi.dataset import Dataset
from recbole_poi.errors import RunFolderError, SettingsError
from recbole_poi.experiment.loading import load_data
from recbole_poi.experiment.plan import Model, as_settings
from recbole_poi.experiment.train import train
from recbole_poi.experiment.tuning.cluster import check_gpus, ray_session, trial_resources
from recbole_poi.experiment.tuning.outputs import trial_table
from recbole_poi.experiment.tuning.planning import SweepPlan
from recbole_poi.experiment.tuning.search import search
from recbole_poi.experiment.tuning.space import (
    Point,
)
from recbole_poi.experiment.tuning.study import JOURNAL, OUT_OF_TIME, Study, Trial, stored_request
from recbole_poi.experiment.tuning.trial import TrialInputs
from recbole_poi.files import lock_folder, recover, replace_folder, writing
from recbole_poi.host.config import PlaceConfig

logger = logging.getLogger(__name__)

_OPTIONS = Schema(TuneOptions)


@dataclass(frozen=True)
class Sweep:
    """The outcome of `tune`.

    Attributes:
        trials: Every trial.
        best: The one with the best validation score.
        metric: The name of that score.
        settings: The winner's settings, as in `best.yaml`.
        result: The winner's run, the only one that was scored on test rows.
        output: The sweep's folder.
        edges: The settings in which the winner is at the edge of the space.
    """

    trials: list[Trial]
    best: Trial
    metric: str
    settings: dict[str, Any]
    result: Result
    output: Path
    edges: list[str]

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each trial, as in `trials.csv`."""
        return trial_table(self.trials, self.metric)


def tune(
    model: Model | None = None,
    dataset: str | Dataset | None = None,
    *,
    space: str | Path | Mapping[str, Any] | None = None,
    **settings: Any,
) -> Sweep:
    """Search a model's settings on validation rows, then train and test the best.

    Args:
        model: A name, such as `CARec` or `GRU+CAPE`, or a class.
        dataset: A `Dataset`, or a name under `data_path`.
        space: A YAML file or a mapping, such as `{"dropout_prob": {"uniform": [0, 0.6]}}`. The
            default is the model's own.
        **settings: The options of `recbole-poi tune`, such as `trials`, `time_budget_s`, `address`
            and `resume`, and any setting of `train`, which is then held fixed.

    Raises:
        UserError: A setting, the space or the data is wrong, or every trial failed.
    """
    flags = as_settings(dataset, model=model, space=space) | settings
    given = _earlier_request(flags) | gather_settings("train", flags)
    written = given.pop("space", None)
    options = _OPTIONS.take(given)
    plan = SweepPlan.of(given, flags, options, written)
    config = plan.config.resolve({})
    check_gpus(options, plan.config.fixed)
    folder = _folder(options, config)
    data = load_data(config.settings, dataset, with_text=plan.reads_text)
    inputs = plan.inputs(data)
    with lock_folder(folder), writing(folder):
        study = plan.open_study(folder, data)
        _run_trials(study, inputs, options, plan.trials_left(study))
        trials, best, settings = plan.write_outcome(study, folder)
        winner = folder / "best"
        recover(folder)
        if not _was_trained_at(winner, best.point):
            with replace_folder(winner) as draft:
                train(plan.config.resolve(best.point, output=draft), data)
        edges = plan.space.edges(best.point)
        return Sweep(
            trials, best, config.valid_metric, settings, read_result(winner), folder, edges
        )


def _earlier_request(flags: Mapping[str, Any]) -> dict[str, Any]:
    options = _OPTIONS.take({name: flags[name] for name in ("resume", "output") if name in flags})
    if not options["resume"]:
        return {}
    if not options["output"]:
        raise SettingsError("--resume needs --output, the folder of the sweep to continue.")
    return stored_request(Path(options["output"]).expanduser())


def _folder(options: Mapping[str, Any], config: PlaceConfig) -> Path:
    """Return the sweep's folder. A sweep that never ended is continued by its own command."""
    given = options["output"] and Path(options["output"]).expanduser()
    if not (given and (given / JOURNAL).exists()):
        return choose_folder(given, f"tune-{config.label}-{Path(config.dataset).name}")
    if (given / "best" / RESULT).exists() and not options["resume"]:
        raise RunFolderError(f"{given} holds a sweep. Add --resume, or give another --output.")
    return given


def _run_trials(
    study: Study, inputs: TrialInputs, options: Mapping[str, Any], trials: int | None
) -> None:
    """Run what is left of the trials and of the time budget."""
    config = inputs.config.resolve({})
    budget = options["time_budget_s"]
    seconds = None if budget is None else budget - study.notes.get("seconds", 0)
    if any(left is not None and left <= 0 for left in (trials, seconds)):
        return
    if config.show_progress:
        searched = ", ".join(study.space.dimensions) or "nothing to search"
        logger.info("Tuning %s on %s: %s", config.label, config.dataset, searched)
        if n_finished := sum(trial.status != OUT_OF_TIME for trial in study.trials()):
            logger.info("Keeping %d finished trials", n_finished)
    gpus = options["gpus_per_trial"] if config.use_gpu else 0
    with ray_session(options["address"], gpu_id=inputs.config.fixed.get("gpu_id")) as scratch:
        resources = trial_resources(options["cpus_per_trial"], gpus)
        inputs = replace(inputs, use_gpu=resources["gpu"] > 0)
        search(study, inputs, resources, scratch, trials=trials, seconds=seconds)


def _was_trained_at(run: Path, point: Point) -> bool:
    if not (run / RESULT).exists():
        return False
    settings = read_settings(run)
    return all(settings.get(name, value) == value for name, value in point.items())
