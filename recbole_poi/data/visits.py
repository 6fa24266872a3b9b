"""Check-ins as arrays of indices, and histories as offsets into them."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from recbole_poi.ops.indexing import count_matrix, spans

HOUR = 3600
DAY = 24 * HOUR
_EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday, and Monday is 0.


def weekday(local_time: Any) -> Any:
    """Return the day of the week, from 0 for Monday, of an array or a tensor of local times."""
    return (local_time // DAY + _EPOCH_WEEKDAY) % 7


def is_weekend(local_time: np.ndarray) -> np.ndarray:
    """Return which local times fall on a Saturday or a Sunday. Tensors work too."""
    return (local_time // DAY + _EPOCH_WEEKDAY) % 7 >= 5  # numba could not call `weekday`.


@dataclass(frozen=True)
class Visits:
    """Who went where and when, sorted by user and then by time. Index 0 is padding.

    Attributes:
        user: User indices.
        place: Place indices.
        time: UTC seconds, or None if the data has no time.
        local_time: The same moments in seconds of the local clock.
        rating: The users' ratings, NaN where missing. Only `recommend` gives them, for reasons.
        trajectory: A number for each of the data's own trajectories, or None if it names none.
    """

    user: np.ndarray
    place: np.ndarray
    time: np.ndarray | None = None
    local_time: np.ndarray | None = None
    rating: np.ndarray | None = None
    trajectory: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.place)

    def take(self, rows: np.ndarray) -> Self:
        """Return the given rows, which must be a mask or keep the order."""
        columns = (self.time, self.local_time, self.rating, self.trajectory)
        optional = (None if column is None else column[rows] for column in columns)
        return type(self)(self.user[rows], self.place[rows], *optional)

    @cached_property
    def first_row(self) -> np.ndarray:
        """For each row, the first row of its user."""
        return np.searchsorted(self.user, self.user)

    @cached_property
    def trajectory_start(self) -> np.ndarray:
        """For each row, the first row of its trajectory.

        Where the data names no trajectories, they end at gaps of over a day.
        """
        if self.trajectory is None:
            continues = np.diff(self.clocks()[0]) <= DAY
        else:
            continues = np.diff(self.trajectory) == 0
        starts = np.r_[True, ~continues | (np.diff(self.user) != 0)]
        return np.maximum.accumulate(np.where(starts, np.arange(len(self)), 0))

    def clocks(self) -> tuple[np.ndarray, np.ndarray]:
        """Return `time` and `local_time`, for code that has declared that it needs them."""
        assert self.time is not None and self.local_time is not None
        return self.time, self.local_time


class UndatedVisits(Visits):
    """Visits that came to `recommend` without times. The order is real; the times are assumed."""


@dataclass(frozen=True)
class Histories:
    """The past visits of a batch of users, which a model is asked to recommend for.

    History `i` is the rows `start[i]` to `stop[i] - 1` of `visits`, oldest first.

    Attributes:
        visits: The array that the offsets point into. For a plug-in it holds no other rows.
        user: The user of each history; 0 for one that training never saw.
        start: Where each history starts.
        stop: Where it stops.
        query_time: UTC seconds of the visit to predict, when the protocol reveals them.
        allowed: `[histories, places]`, true at the places that the caller's filters let through.
            None if there is no filter. Only a model that draws a shortlist needs to read it.
        new_only: Whether the places in a history will be left out, which matters likewise.
    """

    visits: Visits
    user: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    query_time: np.ndarray | None = None
    allowed: np.ndarray | None = None
    new_only: bool = False

    def __len__(self) -> int:
        return len(self.user)

    def take(self, cases: np.ndarray | slice) -> Self:
        """Return some of the histories."""
        return replace(
            self,
            user=self.user[cases],
            start=self.start[cases],
            stop=self.stop[cases],
            query_time=None if self.query_time is None else self.query_time[cases],
            allowed=None if self.allowed is None else self.allowed[cases],
        )

    def detached(self) -> Self:
        """Return the same histories over a copy of their own rows, from which no other is in reach.

        Each history is followed by a row of padding, whose place and time are 0.
        """
        lengths = self.stop - self.start
        stop = np.cumsum(lengths + 1) - 1
        history, rows = spans(self.start, self.stop + 1)
        rows[stop] = 0
        visits = self.visits.take(rows)
        visits.user[:] = self.user[history]
        for column in (
            visits.place,
            visits.time,
            visits.local_time,
            visits.rating,
            visits.trajectory,
        ):
            if column is not None:
                column[stop] = 0
        return replace(self, visits=visits, start=stop - lengths, stop=stop)

    def digest(self) -> bytes:
        """Return a hash of all that the histories say."""
        visits, rows = self.visits, self.rows()[1]
        of_rows = visits.place, visits.time, visits.local_time, visits.rating
        columns = [column[rows] for column in of_rows if column is not None]
        allowed = None if self.allowed is None else np.packbits(self.allowed)
        digest = hashlib.sha256(bytes([self.new_only]))
        for array in (*columns, self.user, self.stop - self.start, self.query_time, allowed):
            digest.update(b"-" if array is None else array.tobytes())
        return digest.digest()

    def rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the history and the row of every visit in the histories."""
        return spans(self.start, self.stop)

    def now(self) -> np.ndarray:
        """Return the UTC seconds that each history is asked about.

        That is the time of the visit to predict if it is revealed, and else that of the last visit.
        """
        last = self.visits.clocks()[0][self.stop - 1]
        return last if self.query_time is None else np.maximum(self.query_time, last)

    def local_now(self) -> np.ndarray:
        """Return the same moments on the local clock of each history's last visit."""
        time, local_time = self.visits.clocks()
        return self.now() + local_time[self.stop - 1] - time[self.stop - 1]

    def visited(self, n_places: int) -> sp.csr_array:
        """Return a `[histories, n_places]` matrix with a one for each place visited."""
        history, rows = self.rows()
        return count_matrix(history, self.visits.place[rows], (len(self), n_places)).sign()
