"""The evaluation cases of the two tasks. They are the same for every model."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from recbole_poi.data.candidates import Candidates, among, nearby, sampled
from recbole_poi.data.columns import TEST, TRAIN
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.repeats import coarse_copies
from recbole_poi.data.split import SPLIT_SEED, cold_places
from recbole_poi.data.visits import Histories, Visits
from recbole_poi.errors import DataError
from recbole_poi.ops.indexing import count_matrix, spans

FULL = "full"


@dataclass(frozen=True)
class Protocol:
    """Which cases are scored and what a model is told. docs/evaluation.md defines the values."""

    task: str = "discover"
    targets: str = "all"
    known_only: bool = False
    query_time: str = "last"
    history: str = "all"
    min_rating: float | None = None
    area_km: float | None = None
    cold_places: float | None = None
    ranking: str = FULL
    valid_ranking: str = FULL

    def stated(self) -> dict[str, Any]:
        """Return what a result records beside the task. Rarer settings appear only when used."""
        always = ("targets", "known_only", "query_time")
        return {
            name: value
            for name, value in asdict(self).items()
            if name in always or (name != "task" and value != getattr(Protocol, name))
        }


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
        candidates: The places that compete in each case. None if all of them do.
        new_only: Whether a `next` case asks for a first visit.
    """

    histories: Histories
    targets: sp.csr_array
    masked: sp.csr_array
    dropped: int
    repeated: int = 0
    before_training: int = 0
    candidates: Candidates | None = None
    new_only: bool = False

    def __len__(self) -> int:
        return len(self.histories)


def make_cases(data: SplitData, part: int, protocol: Protocol) -> Cases:
    """Return the cases of the validation or the test part."""
    scored = (data.part == part) & _may_be_target(data, protocol)
    if protocol.task == "discover":
        cases = _discover_cases(data, scored, earlier=data.part < part)
    else:
        cases = _next_cases(data, scored, protocol)

    places, rng = data.training.places, np.random.default_rng([SPLIT_SEED, part])
    ranking = protocol.ranking if part == TEST else protocol.valid_ranking
    chosen = None
    if protocol.area_km:
        cases = _one_target_each(cases)
        chosen = nearby(places, cases.targets.indices, protocol.area_km, rng)
    if protocol.cold_places:
        chosen = among(cold_places(len(places), protocol.cold_places), chosen)
    if ranking != FULL:
        visits = np.bincount(data.visits.place, minlength=len(places)).astype(float)
        weights = visits if ranking.startswith("pop") else None
        chosen = sampled(cases.targets, cases.masked, int(ranking[3:]), weights, rng)
    return replace(cases, candidates=chosen)


def _may_be_target(data: SplitData, protocol: Protocol) -> np.ndarray:
    visits, places = data.visits, data.training.places
    fit = np.ones(len(visits), dtype=bool)
    if protocol.known_only:
        counts = data.training.counts
        fit &= counts.sum(axis=1)[visits.user] > 0
        fit &= counts.sum(axis=0)[visits.place] > 0
    if protocol.min_rating is not None:
        if data.rating is None:
            raise DataError("--min_rating needs ratings, which this data set does not have.")
        fit &= data.rating >= protocol.min_rating
    if protocol.area_km:
        data.training.require(["coordinates"], "--area_km")
        fit &= ~np.isnan(places.coordinates[visits.place, 0])
    if protocol.cold_places:
        fit &= cold_places(len(places), protocol.cold_places)[visits.place]
    return fit


def _next_cases(data: SplitData, scored: np.ndarray, protocol: Protocol) -> Cases:
    visits, n_places = data.visits, len(data.training.places)
    if protocol.targets == "trajectory_end":
        scored = scored & _ends_trajectory(visits)
    if protocol.targets == "new":
        scored = scored & ~pd.Series(visits.user * n_places + visits.place).duplicated().to_numpy()
    repeated = scored & _repeats_a_row(visits)
    rows = np.flatnonzero(scored & ~repeated)
    whole = histories_before(visits, rows, reveal_time=protocol.query_time == "target")
    read = _training_and_trajectory(data, whole) if protocol.history == "trajectory" else whole

    has_history = read.stop > read.start
    rows, shape = rows[has_history], (int(has_history.sum()), n_places)
    masked = sp.csr_array(shape, dtype=np.float32)
    if protocol.targets == "new":
        masked = whole.take(has_history).visited(n_places)
    return Cases(
        read.take(has_history),
        targets=count_matrix(np.arange(len(rows)), visits.place[rows], shape),
        masked=masked,
        new_only=protocol.targets == "new",
        dropped=int((~has_history).sum()),
        repeated=int(repeated.sum()),
        before_training=int(np.count_nonzero(rows < _last_training_row(data)[visits.user[rows]])),
    )


def _training_and_trajectory(data: SplitData, whole: Histories) -> Histories:
    """Leave the held-out rows of earlier trajectories out of each history.

    The cases of one trajectory share a copy of the rows that its last case reads.
    """
    visits, targets = data.visits, whole.stop
    starts, copy_of_case = np.unique(visits.trajectory_start[targets], return_inverse=True)
    last_target = np.zeros_like(starts)
    np.maximum.at(last_target, copy_of_case, targets)
    copy, rows = spans(visits.first_row[starts], last_target + 1)
    is_read = (data.part[rows] == TRAIN) | (rows >= starts[copy])
    copy, rows = copy[is_read], rows[is_read]

    numbered = replace(visits, trajectory=visits.trajectory_start)
    start = np.searchsorted(copy, copy_of_case)
    stop = np.searchsorted(copy * len(visits) + rows, copy_of_case * len(visits) + targets)
    return replace(whole, visits=numbered.take(rows), start=start, stop=stop)


def _one_target_each(cases: Cases) -> Cases:
    case, place = cases.targets.nonzero()
    targets = count_matrix(np.arange(len(case)), place, (len(case), cases.targets.shape[1]))
    histories = cases.histories.take(case)
    return replace(cases, histories=histories, targets=targets, masked=cases.masked[case])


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
