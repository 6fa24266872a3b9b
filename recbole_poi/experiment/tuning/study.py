"""A sweep's record, kept by Optuna: it proposes trials, prunes them and remembers them."""

import json
import random
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState

from recbole_poi.artifacts.layout import reading
from recbole_poi.errors import RunFolderError
from recbole_poi.experiment.tuning.space import Point, Space
from recbole_poi.files import writing

JOURNAL = "sweep.jsonl"
COMPLETE = "complete"
PRUNED = "pruned"
OUT_OF_TIME = "out of time"
FAILED = "failed"

_NAME = "sweep"
_DOUBLINGS_AHEAD = 2
_RANDOM_TRIALS = 5  # Before Optuna's model of the scores takes over.
_MAX_DRAWS = 200  # If none of so many is new, the space is taken to be exhausted.


@dataclass
class Trial:
    """One trial.

    Attributes:
        number: Its place in the order of starting, from 1. One that is run again keeps it.
        point: The searched settings.
        status: `complete`, `pruned`, `out of time` or `failed`.
        score: Its best validation score, or None if it failed.
        curve: The epoch, and the best score so far, at each validation.
        seconds: How long it ran.
        cached: The stages that it read from the cache.
        node: The id of the Ray node that ran it.
        error: Why it failed.
    """

    number: int
    point: Point
    status: str = OUT_OF_TIME
    score: float | None = None
    curve: list[tuple[int, float]] = field(default_factory=list)
    seconds: float = 0.0
    cached: list[str] = field(default_factory=list)
    node: str = ""
    error: str = ""


class _NoLock:
    """The sweep's folder is locked already, and Optuna's own lock would outlive a kill."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def _storage(folder: Path) -> JournalStorage:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return JournalStorage(JournalFileBackend(str(folder / JOURNAL), _NoLock()))  # type: ignore[arg-type]


def stored_request(folder: Path) -> dict[str, Any]:
    """Return the settings and the options that the sweep in a folder was last started with."""
    if not (folder / JOURNAL).is_file():
        raise RunFolderError(f"There is no sweep to resume in {folder}. Check --output.")
    with reading(folder, JOURNAL):
        return optuna.load_study(study_name=_NAME, storage=_storage(folder)).user_attrs["request"]


class Study:
    """The trials of one sweep, new or continued.

    Attributes:
        space: The searched settings.
        grid: Combinations of some of them, which the trials take in turn, the defaults' first.
        notes: What the sweep keeps beside its trials, as JSON values.
    """

    def __init__(
        self,
        folder: Path,
        space: Space,
        grid: list[Point],
        *,
        maximize: bool,
        grace_epochs: int,
        seed: int,
    ) -> None:
        self.space = space
        self.grid = sorted(grid, key=lambda row: not row.items() <= space.defaults.items())
        self._maximize = maximize
        with writing(folder), (folder / JOURNAL).open("ab+") as journal:
            journal.seek(0)
            journal.truncate(journal.read().rfind(b"\n") + 1)  # A kill can leave half a line.
        with reading(folder, JOURNAL):
            self._study = optuna.create_study(
                study_name=_NAME,
                storage=_storage(folder),
                direction="maximize" if maximize else "minimize",
                pruner=optuna.pruners.SuccessiveHalvingPruner(grace_epochs, reduction_factor=2),
                load_if_exists=True,
            )
        self._n_earlier = len(self._study.trials)
        # With the seed unchanged, a resumed sweep would draw its first trials again.
        seed = (seed + self._n_earlier) % 2**32
        self._study.sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed)
        self._rng = random.Random(seed)
        self._proposed = [trial.point for trial in self.trials()]
        self._unfinished = [trial.point for trial in self.trials() if trial.status == OUT_OF_TIME]

    @property
    def notes(self) -> dict[str, Any]:
        return self._study.user_attrs

    def note(self, name: str, value: Any) -> None:
        """Keep a JSON value with the sweep."""
        self._study.set_user_attr(name, value)

    def trials(self) -> list[Trial]:
        """Return the trials that have ended. Failures of an earlier command are left out."""
        by_point: dict[str, Trial] = {}
        for stored in self._study.get_trials(deepcopy=False):
            if "outcome" not in stored.user_attrs:
                continue
            trial = Trial(**stored.user_attrs["outcome"])
            key = json.dumps(trial.point)
            if trial.status == FAILED and (stored.number < self._n_earlier or key in by_point):
                continue
            if (before := by_point.get(key)) and trial.status != COMPLETE:
                # Run again and stopped sooner, it keeps what the first attempt reached.
                longer = max(before, trial, key=lambda attempt: len(attempt.curve))
                trial = replace(trial, score=longer.score, curve=longer.curve)
            by_point[key] = trial
        return [replace(trial, number=number) for number, trial in enumerate(by_point.values(), 1)]

    def propose(self) -> tuple[optuna.Trial, Point] | None:
        """Start a trial at a point that has not been tried, or return None if none is left.

        The model's defaults come first, then trials that a time budget cut short, and then the
        middle of the space. After those, each takes the least tried row of the grid, and Optuna's
        TPE fills in the other settings.
        """
        if self._unfinished and self.first_point() is not None:
            return self._ask(self._unfinished.pop(0))
        row = min(self.grid, key=lambda row: sum(_extends(point, row) for point in self._proposed))
        starts = [start | row for start in (self.space.default_point(), self.space.middle_point())]
        untried = (s for s in starts if not any(_extends(point, s) for point in self._proposed))
        given = next(untried, row) if row == self.grid[0] else row
        for _ in range(_MAX_DRAWS):
            started, point = self._ask(given)
            if point not in self._proposed:
                self._proposed.append(point)
                return started, point
            # Among listed values TPE returns to its best point, which would only score the same.
            self._study.tell(started, state=TrialState.FAIL)
            given = self.space.random_choices(self._rng) | row
        return None

    def first_point(self) -> Point | None:
        """Return the point that is as near to the defaults as the space allows, once proposed."""
        defaults = self.space.default_point() | self.grid[0]
        return next((point for point in self._proposed if _extends(point, defaults)), None)

    def should_prune(self, started: optuna.Trial, trial: Trial) -> bool:
        """Stop a trial that is behind, unless its present pace would take it past the best.

        A slow starter is often the best in the end, and successive halving alone would drop it.
        """
        if not started.should_prune():
            return False
        epoch, score = trial.curve[-1]
        halfway = next(earlier for then, earlier in trial.curve if 2 * then >= epoch)
        hoped = score + _DOUBLINGS_AHEAD * (score - halfway)
        scores = [own.score for own in self.trials() if own.score is not None]
        return bool(scores) and (hoped < max(scores) if self._maximize else hoped > min(scores))

    def finish(self, started: optuna.Trial, trial: Trial) -> None:
        """Record how a trial ended."""
        started.set_user_attr("outcome", asdict(trial))
        if trial.status == COMPLETE:
            self._study.tell(started, trial.score)
        else:
            self._study.tell(
                started, state=TrialState.PRUNED if trial.status == PRUNED else TrialState.FAIL
            )

    def _ask(self, given: Point) -> tuple[optuna.Trial, Point]:
        self._study.enqueue_trial(self.space.encode(given))
        started = self._study.ask(self.space.distributions())
        return started, self.space.decode(started.params)


def _extends(point: Point, part: Point) -> bool:
    return all(point[name] == value for name, value in part.items())
