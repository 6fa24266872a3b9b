"""A whole sweep: plan it, run or resume its trials, then train and test the winner."""

import json
import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from recbole_poi.artifacts.layout import RESULT, choose_folder
from recbole_poi.artifacts.result import Result, read_result
from recbole_poi.artifacts.run_folder import read_settings
from recbole_poi.code_hash import code_hash
from recbole_poi.config.run_settings import TuneOptions
from recbole_poi.config.schema import Schema
from recbole_poi.config.yaml_files import gather_settings
from recbole_poi.data.columns import TRAIN, VALID
from recbole_poi.data.indexed import SplitData
from recbole_poi.dataset import Dataset
from recbole_poi.errors import DataError, ModelError, RunFolderError, SettingsError
from recbole_poi.evaluation.metrics import higher_is_better
from recbole_poi.experiment.loading import load_data
from recbole_poi.experiment.plan import Model, as_settings, without_unused
from recbole_poi.experiment.resuming import require_same
from recbole_poi.experiment.train import cases_of, train
from recbole_poi.experiment.tuning.cluster import ray_session, trial_resources
from recbole_poi.experiment.tuning.outputs import trial_table, write_plots
from recbole_poi.experiment.tuning.search import search
from recbole_poi.experiment.tuning.space import (
    Point,
    Space,
    default_space,
    parse_space,
    read_space,
    switch_points,
)
from recbole_poi.experiment.tuning.study import JOURNAL, OUT_OF_TIME, Study, Trial, stored_request
from recbole_poi.experiment.tuning.trial import TrialConfig, TrialInputs
from recbole_poi.files import lock_folder, recover, replace_folder, write_text, writing
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.resolve import reads_text
from recbole_poi.models.registry import choose_model, configure
from recbole_poi.reports.tables import to_csv

logger = logging.getLogger(__name__)

_DEFAULT_TRIALS = 20
_KEPT_OPTIONS = ("trials", "time_budget_s", "grace_epochs", "cpus_per_trial", "gpus_per_trial")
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
    """

    trials: list[Trial]
    best: Trial
    metric: str
    settings: dict[str, Any]
    result: Result
    output: Path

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
    trial_config, written = _config_and_space(given, written, flags)
    searched = parse_space(written, trial_config.model_class, trial_config.fixed)
    grid, n_trials = _grid_and_count(searched, options)
    config = trial_config.resolve({})
    _check_gpus(options, trial_config.fixed)
    folder = _folder(options, config)

    with_text = any(reads_text(trial_config.resolve(point)) for point in switch_points(written))
    data = load_data(config.settings, dataset, with_text=with_text)
    inputs = _trial_inputs(trial_config, data, options["cpus_per_trial"])
    identity = {
        **trial_config.fixed,
        **config.settings,
        **{f"the space of {name}": asdict(own) for name, own in searched.dimensions.items()},
        "the data's hash": data.fingerprint(),
        "the code's hash": code_hash(config.model_class),
    }
    request = {
        **trial_config.fixed,
        **{key: options[key] for key in _KEPT_OPTIONS},
        "space": written,
    }

    with lock_folder(folder), writing(folder):
        study = Study(
            folder,
            searched,
            grid,
            maximize=higher_is_better(config.valid_metric),
            grace_epochs=options["grace_epochs"],
            seed=config.seed,
        )
        if study.trials():
            require_same(folder, study.notes["identity"], json.loads(json.dumps(identity)))
        study.note("identity", identity)
        study.note("request", request)
        _run_trials(study, inputs, options, n_trials)
        return _finish(trial_config, data, study, folder)


def _earlier_request(flags: Mapping[str, Any]) -> dict[str, Any]:
    options = _OPTIONS.take({name: flags[name] for name in ("resume", "output") if name in flags})
    if not options["resume"]:
        return {}
    if not options["output"]:
        raise SettingsError("--resume needs --output, the folder of the sweep to continue.")
    return stored_request(Path(options["output"]).expanduser())


def _config_and_space(
    given: dict[str, Any], written: Any, flags: Mapping[str, Any]
) -> tuple[TrialConfig, dict[str, Any]]:
    """Return the fixed settings and the space. A given setting is left out of a default space."""
    name, model_class, fixed = choose_model(without_unused(given, given.keys() - flags.keys()))
    if written is None:
        config = configure(fixed)
        lines = default_space(name, model_class, config["poi_embedding"])
        written = {
            key: line for key, line in lines.items() if key in config.settings.keys() - fixed
        }
    elif not isinstance(written, Mapping):
        file = written
        written = read_space(Path(file))
        if not written:
            raise SettingsError(
                f"{file} names no setting to search. Add one, or leave out --space."
            )
    if both := written.keys() & flags.keys() - {"model", "dataset"}:
        raise SettingsError(f"{min(both)} is both given and in the space. Keep one.")
    return TrialConfig.checked(name, model_class, fixed, switch_points(written)), dict(written)


def _grid_and_count(space: Space, options: Mapping[str, Any]) -> tuple[list[Point], int | None]:
    """Return the grid, and the number of trials, which is None if only time limits them."""
    trials = options["trials"]
    grid = space.grid(with_choices=False)
    if trials is not None and trials < len(grid):
        raise SettingsError(
            f"The grid has {len(grid)} points, but trials is {trials}. "
            "Raise it, or make some settings a choice."
        )
    usual = max(_DEFAULT_TRIALS, len(grid))
    if space.size() <= (trials or usual):  # Try each point, once.
        grid = space.grid(with_choices=True)
        return grid, len(grid)
    return grid, trials if trials or options["time_budget_s"] else usual


def _check_gpus(options: Mapping[str, Any], fixed: Mapping[str, Any]) -> None:
    if options["gpus_per_trial"] and fixed.get("use_gpu") is False:
        raise SettingsError(
            "use_gpu is False, but gpus_per_trial asks for a GPU. Keep one of them."
        )
    if options["address"] and fixed.get("gpu_id"):
        raise SettingsError("On a cluster, Ray chooses each trial's GPU. Leave out gpu_id.")


def _folder(options: Mapping[str, Any], config: PlaceConfig) -> Path:
    """Return the sweep's folder. A sweep that never ended is continued by its own command."""
    given = options["output"] and Path(options["output"]).expanduser()
    if not (given and (given / JOURNAL).exists()):
        return choose_folder(given, f"tune-{config.label}-{Path(config.dataset).name}")
    if (given / "best" / RESULT).exists() and not options["resume"]:
        raise RunFolderError(f"{given} holds a sweep. Add --resume, or give another --output.")
    return given


def _trial_inputs(trial_config: TrialConfig, data: SplitData, threads: int) -> TrialInputs:
    training = data.training
    training.require(trial_config.model_class.needs, trial_config.name)
    valid = cases_of(trial_config.resolve({}), data, VALID)
    if not len(valid):
        raise DataError("There is no validation case to tune on. Check the split and eval_args.")
    rows = SplitData(training.visits, np.full(len(training.visits), TRAIN), training)
    cache_folder = training.cache.folder and training.cache.folder.resolve()
    return TrialInputs(trial_config, rows, valid, cache_folder, threads)


def _run_trials(
    study: Study, inputs: TrialInputs, options: Mapping[str, Any], n_trials: int | None
) -> None:
    """Run what is left of the trials and of the time budget."""
    config = inputs.config.resolve({})
    n_finished = sum(trial.status != OUT_OF_TIME for trial in study.trials())
    trials = None if n_trials is None else n_trials - n_finished
    budget = options["time_budget_s"]
    seconds = None if budget is None else budget - study.notes.get("seconds", 0)
    if any(left is not None and left <= 0 for left in (trials, seconds)):
        return
    if config.show_progress:
        searched = ", ".join(study.space.dimensions) or "nothing to search"
        logger.info("Tuning %s on %s: %s", config.label, config.dataset, searched)
        if n_finished:
            logger.info("Keeping %d finished trials", n_finished)
    gpus = options["gpus_per_trial"] if config.use_gpu else 0
    with ray_session(options["address"], gpu_id=inputs.config.fixed.get("gpu_id")) as scratch:
        resources = trial_resources(options["cpus_per_trial"], gpus)
        inputs = replace(inputs, use_gpu=resources["gpu"] > 0)
        search(study, inputs, resources, scratch, trials=trials, seconds=seconds)


def _finish(trial_config: TrialConfig, data: SplitData, study: Study, folder: Path) -> Sweep:
    """Write the sweep's files, and train and test its winner."""
    trials = study.trials()
    metric = trial_config.resolve({}).valid_metric
    write_text(folder / "trials.csv", to_csv(trial_table(trials, metric)))
    scored = [trial for trial in trials if trial.score is not None]
    if trials and not scored:
        raise ModelError(f"Every trial failed. The first error: {trials[0].error}")
    if not scored:
        raise ModelError("No trial reached a validation in time. Resume with more time_budget_s.")
    best = (max if higher_is_better(metric) else min)(scored, key=lambda trial: trial.score or 0)
    config = trial_config.resolve(best.point)
    settings = {key: config.settings[key] for key in ("model", "dataset", "task")}
    settings |= trial_config.settings(best.point)
    settings.pop("show_progress", None)
    write_text(folder / "best.yaml", yaml.safe_dump(settings, sort_keys=False))
    title = f"Tuning {trial_config.resolve({}).label} on {config.dataset}"
    write_plots(folder, title, trials, best, study.space, metric)

    winner = folder / "best"
    recover(folder)
    if not _was_trained_at(winner, best.point):
        with replace_folder(winner) as draft:
            train(trial_config.resolve(best.point, output=draft), data)
    return Sweep(trials, best, metric, settings, read_result(winner), folder)


def _was_trained_at(run: Path, point: Point) -> bool:
    if not (run / RESULT).exists():
        return False
    settings = read_settings(run)
    return all(settings.get(name, value) == value for name, value in point.items())
