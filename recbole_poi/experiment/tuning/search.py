"""Running a study's trials on Ray Tune."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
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

RETRIES = 2  # Of a task whose worker is lost.
WORKER_LOST = "Its worker stopped, perhaps for lack of memory."


@dataclass
class Job:
    """A study with work left.

    Attributes:
        study: Its record.
        inputs: What its trials are given.
        trials: How many more to start, or None for no limit.
        trial_seconds: How long its trials after the first may run in sum, or None for no limit.
            The first tries the model's defaults. It is neither pruned nor cut short, so that the
            winner is at least as good.
    """

    study: Study
    inputs: TrialInputs
    trials: int | None
    trial_seconds: float | None = None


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
    search_together([Job(study, inputs, trials)], resources, scratch, seconds=seconds)


def search_together(
    jobs: Sequence[Job],
    resources: Mapping[str, float],
    scratch: Path,
    *,
    seconds: float | None = None,
) -> None:
    """Run the trials of several studies on one set of workers, so that none stands idle."""
    stored = [ray.put(job.inputs) for job in jobs]

    def trainable(given: dict[str, Any]) -> None:
        node = ray.get_runtime_context().get_node_id()[:8]
        inputs = ray.get(stored[given["job"]])
        run_trial(given["point"], inputs, lambda report: tune.report({**report, "node": node}))

    queue = _Queue(jobs)
    tune.Tuner(
        tune.with_resources(trainable, dict(resources)),
        tune_config=tune.TuneConfig(
            search_alg=_StudySearcher(queue),
            scheduler=_StudyScheduler(queue),
            num_samples=-1,
            time_budget_s=seconds,
            reuse_actors=True,
        ),
        run_config=tune.RunConfig(
            storage_path=str(scratch), verbose=0, failure_config=tune.FailureConfig(RETRIES)
        ),
    ).fit()
    for running in queue.running:
        running.close()


class RunningTrials:
    """Follows the trials that have started, by Tune's id, and tells the study how each ends."""

    def __init__(
        self, study: Study, config: PlaceConfig, trial_seconds: float | None = None
    ) -> None:
        self._study = study
        self._trial_seconds = trial_seconds or math.inf
        searched = [trial for trial in study.trials() if trial.point != study.first_point()]
        self._spent = sum(trial.seconds for trial in searched)
        self._label = config.label
        self._metric = config.valid_metric
        self._log_level = logging.INFO if config.show_progress else logging.DEBUG
        self._start = time.perf_counter() - study.notes.get("seconds", 0)
        self._running: dict[str, tuple[optuna.Trial, Trial]] = {}

    def __len__(self) -> int:
        return len(self._running)

    def start(self, trial_id: str) -> Point | None:
        """Return the next point to try, or None if there is none."""
        may_start = self._spent < self._trial_seconds or self._study.first_point() is None
        proposal = self._study.propose() if may_start else None
        if proposal is None:
            return None
        started, point = proposal
        self._running[trial_id] = started, Trial(0, point)
        return point

    def report(self, trial_id: str, report: Mapping[str, Any]) -> bool:
        """Take what a worker reported, and return whether its trial is to be stopped."""
        if trial_id not in self._running:
            return False
        started, trial = self._running[trial_id]
        if trial.curve and report.get("epoch", math.inf) <= trial.curve[-1][0]:
            return False  # Its worker was lost, and it is catching up on another.
        is_first = trial.point == self._study.first_point()
        if not is_first:
            self._spent += max(report.get("seconds", 0) - trial.seconds, 0)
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
        elif reason := self._reason_to_stop(started, trial, is_first=is_first):
            self._end(trial_id, reason)
            return True
        return False

    def close(self) -> None:
        """Keep what the trials that the time budget cut short had reached."""
        for trial_id, (_, trial) in list(self._running.items()):
            if trial.curve:
                self._end(trial_id, OUT_OF_TIME)

    def _reason_to_stop(self, started: optuna.Trial, trial: Trial, *, is_first: bool) -> str | None:
        is_behind = self._study.should_prune(started, trial)  # It also makes it a rival to others.
        if is_first:
            return None
        if self._spent >= self._trial_seconds:
            return OUT_OF_TIME
        return PRUNED if is_behind else None

    def _end(self, trial_id: str, status: str) -> None:
        started, trial = self._running.pop(trial_id)
        self._study.finish(started, replace(trial, status=status))
        self._study.note("seconds", time.perf_counter() - self._start)
        outcome = trial.error or f"valid {self._metric} {trial.score:.4f}  {describe(trial.point)}"
        logger.log(
            self._log_level,
            "%s trial %-8s %5.1f s  %s",
            self._label,
            status,
            trial.seconds,
            outcome,
        )


class _Queue:
    """Deals workers to the jobs. A job with fewer trials running has learned more for its next."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.running = [
            RunningTrials(job.study, job.inputs.config.resolve({}), job.trial_seconds)
            for job in jobs
        ]
        self._left = [math.inf if job.trials is None else job.trials for job in jobs]
        self._job_of: dict[str, int] = {}

    def start(self, trial_id: str) -> dict[str, Any] | None:
        for job in sorted(range(len(self._left)), key=lambda job: len(self.running[job])):
            if self._left[job] > 0 and (point := self.running[job].start(trial_id)) is not None:
                self._left[job] -= 1
                self._job_of[trial_id] = job
                return {"job": job, "point": point}
        return None

    def report(self, trial_id: str, report: Mapping[str, Any]) -> bool:
        return self.running[self._job_of[trial_id]].report(trial_id, report)


class _StudySearcher(Searcher):
    """Gives Tune the studies' proposals."""

    def __init__(self, queue: _Queue) -> None:
        super().__init__("score", "max")  # Tune asks for these, and makes no use of them.
        self._queue = queue

    def suggest(self, trial_id: str) -> Any:
        return self._queue.start(trial_id) or self.FINISHED

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        if error:
            self._queue.report(trial_id, {"error": WORKER_LOST})

    def save(self, checkpoint_path: str) -> None:
        """Write nothing: the study is its own record."""


class _StudyScheduler(FIFOScheduler):
    """Stops the trials that the study prunes."""

    def __init__(self, queue: _Queue) -> None:
        super().__init__()
        self._queue = queue

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        return self.STOP if self._queue.report(trial.trial_id, result) else self.CONTINUE
