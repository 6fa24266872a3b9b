"""The record of a sweep's trials. It is plain JSON, and all that resuming needs."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from recbole_poi.errors import UserError
from recbole_poi.experiment.workspace import read_record
from recbole_poi.files import write_text

JOURNAL = "sweep.json"
COMPLETE, PRUNED, OUT_OF_TIME, FAILED = "complete", "pruned", "out of time", "failed"


@dataclass
class Trial:
    """One trial.

    Attributes:
        number: Its place in the order of finishing, from 1. One that is run again keeps it.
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
    point: dict[str, Any]
    status: str = OUT_OF_TIME
    score: float | None = None
    curve: list[tuple[int, float]] = field(default_factory=list)
    seconds: float = 0.0
    cached: list[str] = field(default_factory=list)
    node: str = ""
    error: str = ""


@dataclass
class Journal:
    """A sweep so far.

    Attributes:
        request: The settings and the options that it was started with.
        identity: What may not change when it is resumed.
        seconds: The time spent on trials, up to the end of the last one.
        trials: Those that have ended.
    """

    request: dict[str, Any]
    identity: dict[str, Any]
    seconds: float = 0.0
    trials: list[Trial] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read a sweep's folder. Failed trials are left out, so that they are tried again."""
        if not (folder / JOURNAL).is_file():
            raise UserError(f"There is no sweep to resume in {folder}. Check --output.")
        fields = read_record(folder / JOURNAL)
        try:
            trials = [Trial(**trial) for trial in fields.pop("trials")]
            return cls(**fields, trials=[trial for trial in trials if trial.status != FAILED])
        except (TypeError, LookupError, AttributeError):
            raise UserError(f"{folder / JOURNAL} is damaged. Give another --output.") from None

    def write(self, folder: Path) -> None:
        """Write it all at once."""
        write_text(folder / JOURNAL, json.dumps(asdict(self), default=str))

    def add(self, trial: Trial) -> None:
        """Number a trial that has ended, and keep it, in the place of one that it ran again."""
        for at, old in enumerate(self.trials):
            if old.status == OUT_OF_TIME and old.point == trial.point and trial.status != FAILED:
                # Stopped sooner this time, it keeps what the first attempt reached.
                if trial.status != COMPLETE and len(old.curve) > len(trial.curve):
                    trial.score, trial.curve = old.score, old.curve
                trial.number, self.trials[at] = old.number, trial
                return
        trial.number = 1 + (self.trials[-1].number if self.trials else 0)
        self.trials.append(trial)
