"""The training rows and the places, indexed for Locus's compiled loops."""

from typing import NamedTuple

import numpy as np

from recbole_poi.data.training import TrainingData
from recbole_poi.jit import jit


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
    """

    def __init__(self, data: TrainingData, task: str) -> None:
        self.data = data
        self.task = task
        self.n_places = len(data.places)
        self.timed = data.has("timestamp")
        self.index = _build_index(data)
        self.points = np.ascontiguousarray(data.places.points_km.T, dtype=np.float32)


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
