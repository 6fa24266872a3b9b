"""Check-ins as arrays of indices, and histories as offsets into them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp

HOUR = 3600
DAY = 24 * HOUR
_EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday, and Monday is 0.


def is_weekend(local_time: np.ndarray) -> np.ndarray:
    """Return which local times fall on a Saturday or a Sunday. Tensors work too."""
    return (local_time // DAY + _EPOCH_WEEKDAY) % 7 >= 5


def slices(length: int, size: int) -> list[slice]:
    """Cut `0:length` into pieces of `size`, or of one if that is less."""
    size = max(1, size)
    return [slice(start, start + size) for start in range(0, length, size)]


def spans(start: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Expand the ranges `start[i]:stop[i]`: return each element's range and its value."""
    lengths = stop - start
    owner = np.repeat(np.arange(len(start)), lengths)
    return owner, np.arange(len(owner)) + (stop - np.cumsum(lengths))[owner]


def count_matrix(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    """Return how often each (row, column) pair occurs."""
    return sp.csr_array((np.ones(len(rows), dtype=np.float32), (rows, columns)), shape=shape)


@dataclass(frozen=True)
class Visits:
    """Who went where and when, sorted by user and then by time. Index 0 is padding.

    Attributes:
        user: User indices.
        place: Place indices.
        time: UTC seconds, or None if the data has no time.
        local_time: The same moments in seconds of the local clock.
        rating: The users' ratings, NaN where missing. Only `recommend` gives them, for reasons.
    """

    user: np.ndarray
    place: np.ndarray
    time: np.ndarray | None = None
    local_time: np.ndarray | None = None
    rating: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.place)

    def take(self, rows: np.ndarray) -> Self:
        """Return the given rows, which must be a mask or keep the order."""
        columns = (self.time, self.local_time, self.rating)
        optional = (None if column is None else column[rows] for column in columns)
        return type(self)(self.user[rows], self.place[rows], *optional)

    @cached_property
    def first_row(self) -> np.ndarray:
        """For each row, the first row of its user."""
        return np.searchsorted(self.user, self.user)

    def clocks(self) -> tuple[np.ndarray, np.ndarray]:
        """Return `time` and `local_time`, for code that has declared that it needs them."""
        assert self.time is not None and self.local_time is not None
        return self.time, self.local_time


@dataclass(frozen=True)
class Histories:
    """What a model may know of each of several users: `visits[start[i]:stop[i]]`, oldest first.

    Attributes:
        visits: The array that the offsets point into. Rows outside them must not be read.
        user: The user of each history; 0 for one that training never saw.
        start: Where each history starts.
        stop: Where it stops.
        query_time: UTC seconds of the visit to predict, when the protocol reveals them.
        allowed: `[histories, places]`, true at the places that the caller's filters let through.
            None if there is no filter. Only a model that draws a shortlist needs to read it.
    """

    visits: Visits
    user: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    query_time: np.ndarray | None = None
    allowed: np.ndarray | None = None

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
        for column in (visits.place, visits.time, visits.local_time, visits.rating):
            if column is not None:
                column[stop] = 0
        return replace(self, visits=visits, start=stop - lengths, stop=stop)

    def rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the history and the row of every visit in the histories."""
        return spans(self.start, self.stop)

    def visited(self, n_places: int) -> sp.csr_array:
        """Return a `[histories, n_places]` matrix with a one for each place visited."""
        history, rows = self.rows()
        return count_matrix(history, self.visits.place[rows], (len(self), n_places)).sign()
