"""The training rows and the places, indexed for Locus's compiled loops."""

import threading
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recbole_poi.data.training import TrainingData
from recbole_poi.data.visits import Visits
from recbole_poi.jit import jit

N_PLACE_GROUPS = 10
MAX_SAMPLED = 1000  # The most visitors that `sample_visitors` returns.


class InteractionIndex(NamedTuple):
    """The training rows, indexed by place and by user. Each `*_indptr` is as in a CSR matrix.

    Attributes:
        visitors: Each place's distinct users.
        places: Each user's distinct places.
        rows: Each place's rows, in time order. `row_times` holds their times.
        is_first: Whether each row is its user's first at that place.
        last_time: The time of the latest row.
    """

    visitor_indptr: np.ndarray
    visitors: np.ndarray
    place_indptr: np.ndarray
    places: np.ndarray
    row_indptr: np.ndarray
    rows: np.ndarray
    row_times: np.ndarray
    is_first: np.ndarray
    user: np.ndarray
    place: np.ndarray
    time: np.ndarray
    local_time: np.ndarray
    last_time: int


class City:
    """What every group of features can read, whichever user asks.

    Attributes:
        data: The training rows and the places.
        task: `discover` or `next`.
        n_places: The number of places, counting padding.
        timed: Whether the rows have times.
        index: The training rows, indexed.
        points: `[3, places]` points in space, in kilometres.
        of_thread: Working memory that each thread has to itself.
        place_group: A random group for each place. Training treats one group at a time as new.
        by_popularity: The places, from the most visited.
    """

    def __init__(self, data: TrainingData, task: str) -> None:
        self.data = data
        self.task = task
        self.n_places = len(data.places)
        self.timed = data.has("timestamp")
        self.index = _build_index(data)
        self.points = np.ascontiguousarray(data.places.points_km.T, dtype=np.float32)
        self.of_thread = threading.local()
        self.place_group = np.random.default_rng(0).permutation(self.n_places) % N_PLACE_GROUPS
        by_visitors = np.argsort(-np.diff(self.index.visitor_indptr)[1:], kind="stable")
        self.by_popularity = 1 + by_visitors

    @cached_property
    def has_exact_positions(self) -> bool:
        """Whether most places have coordinates of their own, and not just those of a postcode."""
        positions = self.data.places.coordinates @ np.array([1, 1j])
        return 2 * len(np.unique(positions[~np.isnan(positions)])) > self.n_places

    def zeros_by_user(self, dtype: type) -> np.ndarray:
        """Return this thread's array with a zero for each user. Leave it as it was found."""
        name = f"zeros_{dtype.__name__}"
        if not hasattr(self.of_thread, name):
            setattr(self.of_thread, name, np.zeros(self.data.shape[0], dtype=dtype))
        return getattr(self.of_thread, name)

    def ratings_of(self, visits: Visits) -> np.ndarray:
        """Return each visit's own rating, or else its user's mean rating there in training."""
        ratings = np.full(len(visits), np.nan) if visits.rating is None else visits.rating
        if self._ratings is None:
            return ratings
        pairs, means = self._ratings
        wanted = visits.user * self.n_places + visits.place
        at = np.minimum(np.searchsorted(pairs, wanted), len(pairs) - 1)
        return np.where(np.isnan(ratings) & (pairs[at] == wanted), means[at], ratings)

    @cached_property
    def _ratings(self) -> tuple[np.ndarray, np.ndarray] | None:
        if (ratings := self.data.known_rating) is None:
            return None
        means = self.data.pair_means(ratings).tocoo()
        return means.row.astype(np.int64) * self.n_places + means.col, means.data


def _build_index(data: TrainingData) -> InteractionIndex:
    visits = data.visits
    by_place = data.visited.tocsc()
    if data.has("timestamp"):
        time, local_time = visits.clocks()
    else:  # Such rows count as earlier than every query, whose time is 0.
        time = local_time = np.full(len(visits), -1)
    rows = np.lexsort((time, visits.place))
    is_first = np.zeros(len(visits), dtype=bool)
    is_first[np.unique(visits.user * len(data.places) + visits.place, return_index=True)[1]] = True
    return InteractionIndex(
        visitor_indptr=by_place.indptr.astype(np.int64),
        visitors=by_place.indices.astype(np.int64),
        place_indptr=data.visited.indptr.astype(np.int64),
        places=data.visited.indices.astype(np.int64),
        row_indptr=np.searchsorted(visits.place[rows], np.arange(len(data.places) + 1)),
        rows=rows,
        row_times=time[rows],
        is_first=is_first,
        user=visits.user,
        place=visits.place,
        time=time,
        local_time=local_time,
        last_time=int(time.max()),
    )


@jit
def rows_before(index: InteractionIndex, place: int, now: int) -> tuple[int, int]:
    """Return the range of `index.rows` that holds a place's rows from before a time."""
    start = index.row_indptr[place]
    times = index.row_times[start : index.row_indptr[place + 1]]
    return start, start + np.searchsorted(times, now)


@jit
def sample_visitors(index: InteractionIndex, place: int) -> tuple[np.ndarray, int]:
    """Return a place's visitors at even steps, and the step. That is 1 but at the busiest."""
    start, stop = index.visitor_indptr[place], index.visitor_indptr[place + 1]
    step = 1 + (stop - start) // MAX_SAMPLED
    return index.visitors[start:stop:step], step


@jit
def squared_distances(points: np.ndarray, origin: np.ndarray, out: np.ndarray) -> None:
    """Write the squared distance from a point to each of `[3, n]` points."""
    x, y, z = origin
    for i in range(len(out)):
        out[i] = (points[0, i] - x) ** 2 + (points[1, i] - y) ** 2 + (points[2, i] - z) ** 2
