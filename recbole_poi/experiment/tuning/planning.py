"""One model's sweep: what it searches, where it stands, and what it found."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import yaml

from recbole_poi.code_hash import code_hash
from recbole_poi.data.columns import TRAIN, VALID
from recbole_poi.data.indexed import SplitData
from recbole_poi.errors import DataError, ModelError, SettingsError
from recbole_poi.evaluation.metrics import higher_is_better
from recbole_poi.experiment.plan import without_unused
from recbole_poi.experiment.resuming import require_same
from recbole_poi.experiment.train import cases_of
from recbole_poi.experiment.tuning.default_space import default_space
from recbole_poi.experiment.tuning.outputs import trial_table, write_plots
from recbole_poi.experiment.tuning.space import Point, Space, parse_space, read_space, switch_points
from recbole_poi.experiment.tuning.study import OUT_OF_TIME, Study, Trial
from recbole_poi.experiment.tuning.trial import TrialConfig, TrialInputs
from recbole_poi.files import write_text
from recbole_poi.host.resolve import reads_text
from recbole_poi.models.registry import choose_model, configure
from recbole_poi.reports.tables import to_csv

_DEFAULT_TRIALS = 20
_KEPT_OPTIONS = ("trials", "time_budget_s", "grace_epochs", "cpus_per_trial", "gpus_per_trial")


@dataclass(frozen=True)
class SweepPlan:
    """A sweep whose settings and space have been checked.

    Attributes:
        config: The model and its fixed settings.
        written: The space as it was given.
        space: The same, parsed.
        grid: Combinations that the trials take in turn.
        n_trials: How many trials there are to be, or None if only time limits them.
        options: Its budget and its resources.
    """

    config: TrialConfig
    written: dict[str, Any]
    space: Space
    grid: list[Point]
    n_trials: int | None
    options: dict[str, Any]

    @classmethod
    def of(
        cls,
        given: Mapping[str, Any],
        flags: Mapping[str, Any],
        options: Mapping[str, Any],
        written: Any = None,
    ) -> Self:
        """Plan from all the settings, those that no file gave, and the options of `tune`."""
        config, written = _config_and_space(dict(given), written, flags)
        space = parse_space(written, config.model_class, config.fixed)
        grid, n_trials = _grid_and_count(space, options)
        return cls(config, written, space, grid, n_trials, {k: options[k] for k in _KEPT_OPTIONS})

    @property
    def reads_text(self) -> bool:
        """Whether any trial needs the texts loaded."""
        return any(reads_text(self.config.resolve(point)) for point in switch_points(self.written))

    def inputs(self, data: SplitData) -> TrialInputs:
        """Return what the workers are given, which holds no test case."""
        return _trial_inputs(self.config, data, self.options["cpus_per_trial"])

    def open_study(self, folder: Path, data: SplitData) -> Study:
        """Start the sweep's record, or continue one of the same settings, code and data."""
        config = self.config.resolve({})
        identity = {
            **self.config.fixed,
            **config.settings,
            **{f"the space of {name}": asdict(own) for name, own in self.space.dimensions.items()},
            "the data's hash": data.for_run(with_text=self.reads_text).fingerprint(),
            "the code's hash": code_hash(config.model_class),
        }
        study = Study(
            folder,
            self.space,
            self.grid,
            maximize=higher_is_better(config.valid_metric),
            grace_epochs=self.options["grace_epochs"],
            seed=config.seed,
        )
        if study.trials():
            require_same(folder, study.notes["identity"], json.loads(json.dumps(identity)))
        study.note("identity", identity)
        study.note("request", {**self.config.fixed, **self.options, "space": self.written})
        return study

    def trials_left(self, study: Study) -> int | None:
        """Return how many trials are still to run, or None if only time limits them."""
        n_finished = sum(trial.status != OUT_OF_TIME for trial in study.trials())
        return None if self.n_trials is None else self.n_trials - n_finished

    def write_outcome(
        self, study: Study, folder: Path
    ) -> tuple[list[Trial], Trial, dict[str, Any]]:
        """Write the sweep's files, and return its trials, the best of them, and its settings."""
        trials, untuned = study.trials(), self.config.resolve({})
        metric = untuned.valid_metric
        write_text(folder / "trials.csv", to_csv(trial_table(trials, metric)))
        scored = [trial for trial in trials if trial.score is not None]
        if trials and not scored:
            raise ModelError(f"Every trial failed. The first error: {trials[0].error}")
        if not scored:
            raise ModelError(
                "No trial reached a validation in time. Resume with more time_budget_s."
            )
        best = (max if higher_is_better(metric) else min)(
            scored, key=lambda trial: trial.score or 0
        )

        config = self.config.resolve(best.point)
        settings = {key: config.settings[key] for key in ("model", "dataset", "task")}
        settings |= self.config.settings(best.point)
        settings.pop("show_progress", None)
        write_text(folder / "best.yaml", yaml.safe_dump(settings, sort_keys=False))
        write_plots(
            folder, f"Tuning {untuned.label} on {config.dataset}", trials, best, self.space, metric
        )
        return trials, best, settings


def _config_and_space(
    given: dict[str, Any], written: Any, flags: Mapping[str, Any]
) -> tuple[TrialConfig, dict[str, Any]]:
    """Return the fixed settings and the space. A given setting is left out of a default space."""
    name, model_class, fixed = choose_model(without_unused(given, given.keys() - flags.keys()))
    if written is None:
        config = configure(fixed)
        lines = default_space(config)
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


def _trial_inputs(trial_config: TrialConfig, data: SplitData, threads: int) -> TrialInputs:
    training = data.training
    training.require(trial_config.model_class.needs, trial_config.name)
    valid = cases_of(trial_config.resolve({}), data, VALID)
    if not len(valid):
        raise DataError("There is no validation case to tune on. Check the split and eval_args.")
    rows = SplitData(training.visits, np.full(len(training.visits), TRAIN), training)
    cache_folder = training.cache.folder and training.cache.folder.resolve()
    return TrialInputs(trial_config, rows, valid, cache_folder, threads)
