"""Running a study's trials on Ray Tune."""

import logging
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import optuna
import ray
from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from recbole_poi.experiment.tuning.space import Point, describe
from recbole_poi.experiment.tuning.study import COMPLETE, FAILED, OUT_OF_TIME, PRUNED, Study, Trial
from recbole_poi.experiment.tuning.trial import TrialInputs, run_trial
from recbole_poi.host.config import PlaceConfig

logger = logging.getLogger(__name__)


def search(
    study: Study,
    inputs: TrialInputs,
    resources: Mapping[str, float],
    scratch: Path,
    *,
    trials: int | None,
    seconds: float | None,
) -> None:
    """Run trials until there are so many more, or until the time is up."""
    stored = ray.put(inputs)

    def trainable(point: Point) -> None:
        node = ray.get_runtime_context().get_node_id()[:8]
        run_trial(
            point["point"], ray.get(stored), lambda report: tune.report({**report, "node": node})
        )

    running = RunningTrials(study, inputs.config.resolve({}))
    tune.Tuner(
        tune.with_resources(trainable, dict(resources)),
        tune_config=tune.TuneConfig(
            search_alg=_StudySearcher(running),
            scheduler=_StudyScheduler(running),
            num_samples=-1 if trials is None else trials,
            time_budget_s=seconds,
            reuse_actors=True,
        ),
        run_config=tune.RunConfig(storage_path=str(scratch), verbose=0),
    ).fit()
    running.close()


class RunningTrials:
    """Follows the trials that have started, by Tune's id, and tells the study how each ends."""

    def __init__(self, study: Study, config: PlaceConfig) -> None:
        self._study = study
        self._metric = config.valid_metric
        self._log_level = logging.INFO if config.show_progress else logging.DEBUG
        self._start = time.perf_counter() - study.notes.get("seconds", 0)
        self._running: dict[str, tuple[optuna.Trial, Trial]] = {}

    def start(self, trial_id: str) -> Point | None:
        """Return the next point to try, or None if there is none."""
        proposal = self._study.propose()
        if proposal is None:
            return None
        started, point = proposal
        self._running[trial_id] = started, Trial(0, point)
        return point

    def report(self, trial_id: str, report: Mapping[str, Any]) -> bool:
        """Take what a worker reported, and return whether its trial is to be pruned."""
        if trial_id not in self._running:
            return False
        started, trial = self._running[trial_id]
        for name in ("seconds", "cached", "node", "score", "error"):
            setattr(trial, name, report.get(name, getattr(trial, name)))
        if "epoch" in report:
            trial.curve.append((report["epoch"], report["score"]))
            started.report(report["score"], report["epoch"])
        if trial.error:
            trial.score = None
            self._end(trial_id, FAILED)
        elif report["last"]:
            self._end(trial_id, COMPLETE)
        elif started.should_prune():
            self._end(trial_id, PRUNED)
            return True
        return False

    def close(self) -> None:
        """Keep what the trials that the time budget cut short had reached."""
        for trial_id, (_, trial) in list(self._running.items()):
            if trial.curve:
                self._end(trial_id, OUT_OF_TIME)

    def _end(self, trial_id: str, status: str) -> None:
        started, trial = self._running.pop(trial_id)
        self._study.finish(started, replace(trial, status=status))
        self._study.note("seconds", time.perf_counter() - self._start)
        outcome = trial.error or f"valid {self._metric} {trial.score:.4f}  {describe(trial.point)}"
        logger.log(self._log_level, "trial %-8s %5.1f s  %s", status, trial.seconds, outcome)


class _StudySearcher(Searcher):
    """Gives Tune the study's proposals."""

    def __init__(self, running: RunningTrials) -> None:
        super().__init__("score", "max")  # Tune asks for these, and makes no use of them.
        self._running = running

    def suggest(self, trial_id: str) -> Any:
        point = self._running.start(trial_id)
        return self.FINISHED if point is None else {"point": point}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        if error:
            self._running.report(
                trial_id, {"error": "Its worker stopped, perhaps for lack of memory."}
            )

    def save(self, checkpoint_path: str) -> None:
        """Write nothing: the study is its own record."""


class _StudyScheduler(FIFOScheduler):
    """Stops the trials that the study prunes."""

    def __init__(self, running: RunningTrials) -> None:
        super().__init__()
        self._running = running

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        return self.STOP if self._running.report(trial.trial_id, result) else self.CONTINUE
