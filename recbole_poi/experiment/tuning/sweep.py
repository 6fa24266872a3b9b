"""A whole sweep: plan it, run or resume its trials, then train and test the winner."""

import json
import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from recbole_poi.code_hash import code_hash
from recbole_poi.data.columns import TRAIN, VALID
from recbole_poi.data.indexed import SplitData
from recbole_poi.errors import UserError
from recbole_poi.experiment.plan import choose_model, gather_settings, label, reads_text
from recbole_poi.experiment.result import Result
from recbole_poi.experiment.run_folder import RESULT, choose_folder, read_result, read_settings
from recbole_poi.experiment.train import cases_of, train
from recbole_poi.experiment.tuning.cluster import ray_session, trial_resources
from recbole_poi.experiment.tuning.journal import JOURNAL, OUT_OF_TIME, Journal, Trial
from recbole_poi.experiment.tuning.outputs import write_plots, write_trials
from recbole_poi.experiment.tuning.search import Plan, search
from recbole_poi.experiment.tuning.space import (
    Point,
    Space,
    default_space,
    parse_space,
    switch_points,
)
from recbole_poi.experiment.tuning.trial import Job, Recipe
from recbole_poi.experiment.workspace import (
    require_same,
    take_options,
)
from recbole_poi.files import lock_folder, recover, replace_folder, write_text
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.dataset import require_columns
from recbole_poi.host.declared import declared_settings, resolve_settings
from recbole_poi.host.loading import dataset_folder, load_data
from recbole_poi.host.traits import traits
from recbole_poi.settings import read_yaml

logger = logging.getLogger(__name__)

_DEFAULT_TRIALS = 20
_KEPT_OPTIONS = ("trials", "time_budget_s", "grace_epochs", "cpus_per_trial", "gpus_per_trial")


@dataclass(frozen=True)
class Sweep:
    """The outcome of `tune`.

    Attributes:
        trials: Every trial, in the order of finishing.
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


def tune(
    model: str | None = None,
    dataset: str | None = None,
    *,
    space: str | Path | Mapping[str, Any] | None = None,
    **settings: Any,
) -> Sweep:
    """Search a model's settings on validation rows, then train and test the best.

    Args:
        model: A model's name, such as `CARec` or `GRU+CAPE`.
        dataset: A data set under `data_path`.
        space: A YAML file or a mapping, such as `{"dropout_prob": {"uniform": [0, 0.6]}}`. The
            default is the model's own.
        **settings: The options of `recbole-poi tune`, such as `trials`, `time_budget_s`, `address`
            and `resume`, and any setting of `train`, which is then held fixed.

    Raises:
        UserError: A setting, the space or the data is wrong, or every trial failed.
    """
    named = {"model": model, "dataset": dataset, "space": space}
    flags = {key: value for key, value in named.items() if value is not None} | settings
    earlier = _earlier_journal(flags)
    given = (earlier.request if earlier else {}) | gather_settings(flags)
    written = given.pop("space", None)
    options = take_options("tune", given)
    recipe, written = _recipe_and_space(given, written, flags)
    searched = parse_space(written, recipe.model_class, recipe.fixed)
    config = recipe.config({})
    _check_gpus(options, recipe.fixed)
    folder = _folder(options, config)
    earlier = earlier or _interrupted_journal(folder)
    plan = _plan(searched, options, config, earlier)

    with_text = any(reads_text(recipe.config(point)) for point in switch_points(written))
    data = load_data(config.settings, with_text=with_text)
    job = _job(recipe, data, options["cpus_per_trial"])
    identity = {**recipe.fixed, **config.settings, "the data's hash": data.fingerprint()}
    identity["the code's hash"] = code_hash(recipe.model_class)
    identity |= {f"the space of {k}": asdict(d) for k, d in searched.dimensions.items()}
    identity = json.loads(json.dumps(identity))
    if earlier:
        require_same(folder, earlier.identity, identity)
    request = {**recipe.fixed, **{key: options[key] for key in _KEPT_OPTIONS}}
    journal = replace(earlier or Journal({}, identity), request=request | {"space": written})

    with lock_folder(folder):
        journal.write(folder)
        if plan.trials != 0 and (plan.seconds is None or plan.seconds > 0):
            _run_trials(plan, job, options, journal, folder)
        return _finish(recipe, data, searched, journal.trials, folder)


def _earlier_journal(flags: Mapping[str, Any]) -> Journal | None:
    options = take_options("tune", {k: flags[k] for k in ("resume", "output") if k in flags})
    if options["resume"] and not options["output"]:
        raise UserError("--resume needs --output, the folder of the sweep to continue.")
    return Journal.read(Path(options["output"]).expanduser()) if options["resume"] else None


def _check_gpus(options: Mapping[str, Any], fixed: Mapping[str, Any]) -> None:
    if options["gpus_per_trial"] and fixed.get("use_gpu") is False:
        raise UserError("use_gpu is False, but gpus_per_trial asks for a GPU. Keep one of them.")
    if options["address"] and fixed.get("gpu_id"):
        raise UserError("On a cluster, Ray chooses each trial's GPU. Leave out gpu_id.")


def _folder(options: Mapping[str, Any], config: PlaceConfig) -> Path:
    given = options["output"] and Path(options["output"]).expanduser()
    if options["resume"]:
        return given
    if given and (given / JOURNAL).exists():
        return given
    return choose_folder(given, f"tune-{label(config)}-{dataset_folder(config.settings).name}")


def _interrupted_journal(folder: Path) -> Journal | None:
    """Return the journal of a sweep that never ended, which its own command continues."""
    if not (folder / JOURNAL).exists():
        return None
    if (folder / "best" / RESULT).exists():
        raise UserError(f"{folder} holds a sweep. Add --resume, or give another --output.")
    journal = Journal.read(folder)
    return journal if journal.trials else None


def _recipe_and_space(
    given: dict[str, Any], written: Any, flags: Mapping[str, Any]
) -> tuple[Recipe, dict[str, Any]]:
    """A given setting takes its line out of a default space. A user's space beats their files."""
    name, model_class, fixed = choose_model(given)
    if written is None:
        embedding = resolve_settings(name, model_class, fixed).get("poi_embedding")
        known = declared_settings(model_class, fixed)
        lines = default_space(name, model_class, embedding)
        written = {key: line for key, line in lines.items() if key in known and key not in fixed}
    elif not isinstance(written, Mapping):
        file, written = written, read_yaml(written)
        if not written:
            raise UserError(f"{file} names no setting to search. Add one, or leave out --space.")
    if both := written.keys() & flags.keys() - {"model", "dataset"}:
        raise UserError(f"{min(both)} is both given and in the space. Keep one.")
    return Recipe.checked(name, model_class, fixed, switch_points(written)), dict(written)


def _plan(
    space: Space, options: Mapping[str, Any], config: PlaceConfig, earlier: Journal | None
) -> Plan:
    trials, seconds = options["trials"], options["time_budget_s"]
    grid = space.grid(with_choices=False)
    if trials is not None and trials < len(grid):
        raise UserError(
            f"The grid has {len(grid)} points, but trials is {trials}. "
            "Raise it, or make some settings a choice."
        )
    if trials is None and seconds is None:
        trials = max(_DEFAULT_TRIALS, len(grid))
    if space.size() <= (trials or max(_DEFAULT_TRIALS, len(grid))):  # Try each point, once.
        grid = space.grid(with_choices=True)
        trials = len(grid)
    kept = earlier.trials if earlier else []
    finished = [trial for trial in kept if trial.status != OUT_OF_TIME]
    return Plan(
        space,
        grid,
        finished,
        unfinished=[trial.point for trial in kept if trial.status == OUT_OF_TIME],
        trials=trials and max(0, trials - len(finished)),
        seconds=seconds and seconds - (earlier.seconds if earlier else 0),
        grace_epochs=options["grace_epochs"],
        mode="max" if config["valid_metric_bigger"] else "min",
        seed=config["seed"],
    )


def _job(recipe: Recipe, data: SplitData, threads: int) -> Job:
    config, training = recipe.config({}), data.training
    require_columns(training, traits(recipe.model_class).needs, recipe.name)
    valid = cases_of(config, data, VALID)
    if not len(valid):
        raise UserError("There is no validation case to tune on. Check the split and eval_args.")
    rows = SplitData(training.visits, np.full(len(training.visits), TRAIN), training)
    return Job(recipe, rows, valid, dataset_folder(config.settings).resolve(), threads)


def _run_trials(
    plan: Plan, job: Job, options: Mapping[str, Any], journal: Journal, folder: Path
) -> None:
    config, spent_before = job.recipe.config({}), journal.seconds
    metric = config["valid_metric"]
    say = logger.info if config["show_progress"] else logger.debug

    def record(trial: Trial, seconds: float) -> None:
        journal.add(trial)
        journal.seconds = spent_before + seconds
        journal.write(folder)
        write_trials(folder, journal.trials, metric)
        outcome = trial.error or f"valid {metric} {trial.score:.4f}  {describe(trial.point)}"
        say("trial %3d  %-8s %5.1f s  %s", trial.number, trial.status, trial.seconds, outcome)

    searched = ", ".join(plan.space.dimensions) or "nothing to search"
    say("Tuning %s on %s in %s: %s", label(config), config["dataset"], folder, searched)
    if plan.finished:
        say("Keeping %d finished trials", len(plan.finished))
    gpus = 0 if not config["use_gpu"] else options["gpus_per_trial"]
    with ray_session(options["address"], gpu_id=job.recipe.fixed.get("gpu_id")) as scratch:
        resources = trial_resources(options["cpus_per_trial"], gpus)
        search(plan, replace(job, use_gpu=resources["gpu"] > 0), resources, scratch, record)


def describe(point: Point) -> str:
    """Return a point as one short line."""
    shown = {k: f"{value:.3g}" if isinstance(value, float) else value for k, value in point.items()}
    return " ".join(f"{name}={value}" for name, value in shown.items())


def _finish(
    recipe: Recipe, data: SplitData, space: Space, trials: list[Trial], folder: Path
) -> Sweep:
    scored = [trial for trial in trials if trial.score is not None]
    if trials and not scored:
        raise UserError(f"Every trial failed. The first error: {trials[0].error}")
    if not scored:
        raise UserError("No trial reached a validation in time. Resume with more time_budget_s.")
    common = recipe.config({})
    best = (max if common["valid_metric_bigger"] else min)(scored, key=lambda t: t.score or 0)
    config, metric = recipe.config(best.point), common["valid_metric"]
    settings = {key: config.settings[key] for key in ("model", "dataset", "task")}
    settings |= {k: v for k, v in recipe.settings(best.point).items() if k != "show_progress"}
    write_text(folder / "best.yaml", yaml.safe_dump(settings, sort_keys=False))
    write_trials(folder, trials, metric)
    write_plots(
        folder, f"Tuning {label(common)} on {config['dataset']}", trials, best, space, metric
    )

    winner = folder / "best"
    recover(folder)
    if not _holds(winner, best.point):
        with replace_folder(winner) as draft:
            train(recipe.config(best.point, output=draft), data)
    return Sweep(trials, best, metric, settings, read_result(winner), folder)


def _holds(run: Path, point: Point) -> bool:
    if not (run / RESULT).exists():
        return False
    settings = read_settings(run)
    return all(settings.get(name, value) == value for name, value in point.items())
