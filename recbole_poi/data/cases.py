"""The evaluation cases of the two tasks. They are the same for every model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from recbole_poi.data.columns import TRAIN
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.repeats import coarse_copies
from recbole_poi.data.visits import Histories, Visits
from recbole_poi.ops.indexing import count_matrix


@dataclass(frozen=True)
class Protocol:
    """Which cases are scored and what a model is told. docs/evaluation.md defines the values."""

    task: str = "discover"
    targets: str = "all"
    known_only: bool = False
    query_time: str = "last"


@dataclass(frozen=True)
class Cases:
    """Evaluation cases: what a model is given for each, and the right answers.

    Attributes:
        histories: What the model may read for each case.
        targets: `[cases, places]`, set at the right answers.
        masked: `[cases, places]`, set at the places that may not be recommended.
        dropped: How many cases were left out for having no history.
        repeated: How many were left out for repeating an earlier row's user, place and time.
        before_training: How many are earlier than a training row of their own user.
    """

    histories: Histories
    targets: sp.csr_array
    masked: sp.csr_array
    dropped: int
    repeated: int = 0
    before_training: int = 0

    def __len__(self) -> int:
        return len(self.histories)


def make_cases(data: SplitData, part: int, protocol: Protocol) -> Cases:
    """Return the cases of the validation or the test part."""
    scored = data.part == part
    if protocol.known_only:
        counts = data.training.counts
        scored &= counts.sum(axis=1)[data.visits.user] > 0
        scored &= counts.sum(axis=0)[data.visits.place] > 0
    if protocol.task == "discover":
        return _discover_cases(data, scored, earlier=data.part < part)
    if protocol.targets == "trajectory_end":
        scored &= _ends_trajectory(data.visits)
    repeated = scored & _repeats_a_row(data.visits)
    scored &= ~repeated
    rows = np.flatnonzero(scored & (data.visits.first_row < np.arange(len(scored))))
    shape = len(rows), len(data.training.places)
    return Cases(
        histories_before(data.visits, rows, reveal_time=protocol.query_time == "target"),
        targets=count_matrix(np.arange(len(rows)), data.visits.place[rows], shape),
        masked=sp.csr_array(shape, dtype=np.float32),
        dropped=int(scored.sum()) - len(rows),
        repeated=int(repeated.sum()),
        before_training=int(
            np.count_nonzero(rows < _last_training_row(data)[data.visits.user[rows]])
        ),
    )


def histories_before(visits: Visits, rows: np.ndarray, *, reveal_time: bool) -> Histories:
    """Return, for each row, its user's earlier rows."""
    times = visits.clocks()[0][rows] if reveal_time else None
    return Histories(visits, visits.user[rows], visits.first_row[rows], rows, times)


def whole_histories(visits: Visits, users: np.ndarray) -> Histories:
    """Return all the rows of each of the users."""
    start, stop = (np.searchsorted(visits.user, users + step) for step in (0, 1))
    return Histories(visits, users, start, stop)


def longest_history(visits: Visits) -> Histories:
    """Return all the rows of the user who has the most."""
    return whole_histories(visits, np.array([np.bincount(visits.user).argmax()]))


def _discover_cases(data: SplitData, scored: np.ndarray, earlier: np.ndarray) -> Cases:
    def pairs(rows: np.ndarray) -> sp.csr_array:
        user, place = data.visits.user[rows], data.visits.place[rows]
        return count_matrix(user, place, data.training.shape).sign()

    seen = pairs(earlier)
    new = pairs(scored) > seen
    has_target = np.diff(new.indptr) > 0
    users = np.flatnonzero(has_target & (np.diff(data.training.counts.indptr) > 0))
    histories = whole_histories(data.training.visits, users)
    return Cases(histories, new[users], seen[users], dropped=int(has_target.sum()) - len(users))


def _last_training_row(data: SplitData) -> np.ndarray:
    last = np.zeros(data.training.shape[0], dtype=np.int64)
    rows = np.flatnonzero(data.part == TRAIN)
    last[data.visits.user[rows]] = rows
    return last


def _ends_trajectory(visits: Visits) -> np.ndarray:
    """Mark the last row of each trajectory of two or more check-ins."""
    continues = np.diff(visits.trajectory_start) == 0
    return np.r_[False, continues] & ~np.r_[continues, False]


def _repeats_a_row(visits: Visits) -> np.ndarray:
    """Mark the rows whose user, place and time an earlier row has, if only more coarsely.

    Such a row cannot be told from one that was exported twice, whose history holds its answer.
    """
    rows = pd.DataFrame({"user": visits.user, "place": visits.place, "time": visits.time})
    _, has_copy = coarse_copies((visits.user << 32) + visits.place, visits.clocks()[1])
    return rows.duplicated().to_numpy() | has_copy
