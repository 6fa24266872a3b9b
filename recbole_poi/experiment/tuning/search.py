"""Running trials on Ray Tune: Optuna proposes them, and ASHA prunes them."""

import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import optuna
import ray
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from recbole_poi.experiment.tuning.journal import COMPLETE, FAILED, PRUNED, Trial
from recbole_poi.experiment.tuning.space import Point, Space
from recbole_poi.experiment.tuning.trial import Job, run_trial

_SCORE, _EPOCH = "score", "epoch"
_RANDOM_TRIALS = 5  # Before Optuna's model of the scores takes over.
_MOST_DRAWS = 200  # If none of so many is new, the space is taken to be exhausted.
_LAST_RUNG = 10**6  # A trial ends by the model's own stopping rule.


@dataclass(frozen=True)
class Plan:
    """What is left to search.

    Attributes:
        space: The searched settings.
        grid: Combinations of some of them, which the trials take in turn.
        finished: The trials that an earlier command finished.
        unfinished: The points of those that its time budget cut short. They are run again first.
        trials: How many more to run, or None to run until the time is up.
        seconds: The time left, or None.
        grace_epochs: The first epoch at which a trial can be pruned.
        mode: `max` or `min`.
        seed: Seeds the proposals.
    """

    space: Space
    grid: list[Point]
    finished: list[Trial]
    unfinished: list[Point]
    trials: int | None
    seconds: float | None
    grace_epochs: int
    mode: str
    seed: int


def search(
    plan: Plan,
    job: Job,
    resources: Mapping[str, float],
    scratch: Path,
    on_trial: Callable[[Trial, float], None],
) -> None:
    """Run the trials, and pass each to `on_trial` as it ends, with the seconds spent so far."""
    stored, space = ray.put(job), plan.space

    def trainable(drawn: dict[str, Any]) -> None:
        node = ray.get_runtime_context().get_node_id()[:8]
        run_trial(space.decode(drawn), ray.get(stored), lambda r: tune.report({**r, "node": node}))

    recorder, verbosity = _Recorder(space, on_trial), optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        tune.Tuner(
            tune.with_resources(trainable, dict(resources)),
            tune_config=tune.TuneConfig(
                search_alg=Proposals(plan),
                scheduler=pruner(plan),
                num_samples=-1 if plan.trials is None else plan.trials,
                time_budget_s=plan.seconds,
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(storage_path=str(scratch), verbose=0, callbacks=[recorder]),
        ).fit()
    finally:
        optuna.logging.set_verbosity(verbosity)
    recorder.close()


def pruner(plan: Plan) -> ASHAScheduler:
    """Return ASHA, which stops the worse half at each doubling of epochs, earlier trials known."""
    asha = ASHAScheduler(
        _EPOCH, _SCORE, plan.mode, _LAST_RUNG, min(plan.grace_epochs, _LAST_RUNG), 2
    )
    for trial in plan.finished:
        earlier: Any = SimpleNamespace(trial_id=f"earlier-{trial.number}")
        asha.on_trial_add(None, earlier)  # type: ignore[arg-type]
        for epoch, score in trial.curve:
            asha.on_trial_result(None, earlier, {_EPOCH: epoch, _SCORE: score})  # type: ignore[arg-type]
    return asha


class Proposals(OptunaSearch):
    """Optuna's TPE, which starts from the defaults, follows a grid and knows earlier trials."""

    def __init__(self, plan: Plan) -> None:
        self.space, self.grid = plan.space, plan.grid
        earlier = [trial.point for trial in plan.finished] + plan.unfinished
        self.turns = [sum(_within(row, point) for point in earlier) for row in plan.grid]
        self.again = list(plan.unfinished)
        self.first = {
            name: value
            for name, value in plan.space.defaults.items()
            if plan.space.dimensions[name].holds(value)
        }
        if any(_within(self.first | self.grid[0], point) for point in earlier):
            self.first = {}
        storage, direction = optuna.storages.InMemoryStorage(), f"{plan.mode}imize"
        self.study = optuna.create_study(storage=storage, direction=direction)  # type: ignore[arg-type]
        ranges = {name: d.distribution() for name, d in plan.space.dimensions.items()}
        self.study.add_trials(
            optuna.trial.create_trial(
                params=plan.space.encode(trial.point), distributions=ranges, value=trial.score
            )
            for trial in plan.finished
        )
        # With the seed unchanged, a resumed sweep would draw its first trials again.
        seed = (plan.seed + len(earlier)) % 2**32
        self.tried: list[Any] = [plan.space.encode(point) for point in earlier]
        self.rng = random.Random(seed)
        super().__init__(
            ranges or (lambda _: None),  # Ray takes an empty mapping for a missing one.
            _SCORE,
            plan.mode,
            sampler=optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed),
            study_name=self.study.study_name,
            storage=storage,
        )

    def suggest(self, trial_id: str) -> Any:
        """Propose the least tried row of the grid, and let Optuna fill in the other settings."""
        if self.again:
            self.study.enqueue_trial(self.space.encode(self.again.pop(0)))
            return super().suggest(trial_id)
        row = self.turns.index(min(self.turns))
        self.turns[row] += 1
        given, self.first = self.first | self.grid[row], {}
        for _ in range(_MOST_DRAWS):
            self.study.enqueue_trial(self.space.encode(given))
            drawn = super().suggest(trial_id)
            if drawn not in self.tried:
                self.tried.append(drawn)
                return drawn
            # Among listed values TPE returns to its best point, which would only score the same.
            self.study.tell(
                self._ot_trials.pop(trial_id).number, state=optuna.trial.TrialState.FAIL
            )
            listed = {k: d.values for k, d in self.space.dimensions.items() if d.listed}
            given = {k: self.rng.choice(values) for k, values in listed.items()} | self.grid[row]
        return self.FINISHED

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        """Do nothing: ASHA follows the epochs, and Optuna needs only the last score."""

    def save(self, checkpoint_path: str) -> None:
        """Write nothing that matters: a sweep resumes from its journal."""
        Path(checkpoint_path).touch()


def _within(part: Point, point: Point) -> bool:
    return all(point[name] == value for name, value in part.items())


class _Recorder(tune.Callback):
    """Turns Tune's events into our trials."""

    def __init__(self, space: Space, on_trial: Callable[[Trial, float], None]) -> None:
        self.space, self.on_trial, self.start = space, on_trial, time.perf_counter()
        self.running: dict[str, Trial] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return tune.Callback, ()  # Tune pickles its callbacks into files that we never read.

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: Any, **_: Any
    ) -> None:
        own = self._own(trial)
        own.seconds, own.cached, own.node = result["seconds"], result["cached"], result["node"]
        own.score, own.error = result.get(_SCORE), result.get("error", "")
        if _EPOCH in result:
            own.curve.append((result[_EPOCH], result[_SCORE]))
        if own.error or result["last"]:
            own.status = FAILED if own.error else COMPLETE

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        own = self._own(trial)
        own.status = own.status if own.status in (COMPLETE, FAILED) else PRUNED
        self._end(trial.trial_id)

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        own, trace = self._own(trial), Path(trial.error_file).read_text("utf-8")
        own.status, own.score = FAILED, None
        cause = trace.strip().splitlines()[-1].partition(" Worker exit type")[0]
        own.error = f"Its worker stopped, perhaps for lack of memory: {cause}"
        self._end(trial.trial_id)

    def close(self) -> None:
        """Keep what the trials that the time budget cut short had reached."""
        for key in list(self.running):
            self._end(key)

    def _own(self, trial: Any) -> Trial:
        return self.running.setdefault(trial.trial_id, Trial(0, self.space.decode(trial.config)))

    def _end(self, key: str) -> None:
        self.on_trial(self.running.pop(key), time.perf_counter() - self.start)
