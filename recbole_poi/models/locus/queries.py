"""A batch of histories as plain arrays, which compiled loops can read."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from recbole_poi.data.visits import DAY, HOUR, Histories
from recbole_poi.jit import jit

_MAX_RECENT_PLACES = 100
_MAX_HISTORY = 2000
_DAYS_PER_STEP = 8.0  # Stands in for the age of a visit where there is order but no time.


class Weighting(IntEnum):
    """How a user's recent places are weighted when a candidate is compared with them."""

    ever = 0  # By the root of the number of visits.
    latest = 1  # Falling by a quarter with each other place visited since.
    days = 2  # By visits, each fading over two days.
    months = 3  # By the root of visits, each fading over half a year.


N_WEIGHTINGS = len(Weighting)


class QueryBatch(NamedTuple):
    """Histories, with a summary of each. Where the data has no times, every time is 0.

    Attributes:
        user: Each query's user, whose own training rows are skipped when others' are read.
        start: Where each history starts in `place`, `time` and `local_time`.
        stop: Where it stops.
        now: The time of the visit to predict if it is revealed, else that of the last visit.
        local_now: The same on the local clock.
        recent_places: `[queries, 100]`, the distinct places visited, latest first, padded with 0.
        weights: `[queries, 100, weightings]`, summing to one over a query's recent places.
    """

    user: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    now: np.ndarray
    local_now: np.ndarray
    place: np.ndarray
    time: np.ndarray
    local_time: np.ndarray
    recent_places: np.ndarray
    weights: np.ndarray


def build_queries(histories: Histories, n_places: int, *, timed: bool) -> QueryBatch:
    """Summarise histories, none of them empty."""
    visits = histories.visits
    if timed:
        time, local_time = visits.clocks()
        now = histories.now()
        local_now = histories.local_now()
    else:
        time = local_time = np.zeros(len(visits), dtype=np.int64)
        now = local_now = np.zeros(len(histories), dtype=np.int64)
    start = np.maximum(histories.start, histories.stop - _MAX_HISTORY)
    recent = _recent_places(visits.place, time, start, histories.stop, now, n_places, timed)
    rows = visits.place, time, local_time
    return QueryBatch(histories.user, start, histories.stop, now, local_now, *rows, *recent)


@jit
def _recent_places(
    place: np.ndarray,
    time: np.ndarray,
    start: np.ndarray,
    stop: np.ndarray,
    now: np.ndarray,
    n_places: int,
    timed: bool,
) -> tuple[np.ndarray, np.ndarray]:
    places = np.zeros((len(start), _MAX_RECENT_PLACES), dtype=np.int64)
    all_weights = np.zeros((*places.shape, N_WEIGHTINGS), dtype=np.float32)
    slot_of = np.full(n_places, -1)
    for query in range(len(start)):
        weights = all_weights[query]
        n_filled = 0
        for row in range(stop[query] - 1, start[query] - 1, -1):
            slot = slot_of[place[row]]
            if slot < 0:
                if n_filled == _MAX_RECENT_PLACES:
                    continue
                slot = slot_of[place[row]] = n_filled
                n_filled += 1
                places[query, slot] = place[row]
                weights[slot, Weighting.latest] = 0.75**slot
            steps = stop[query] - 1 - row
            days = (now[query] - time[row]) / DAY if timed else _DAYS_PER_STEP * steps
            weights[slot, Weighting.ever] += 1
            weights[slot, Weighting.days] += 1 / (1 + days / 2) ** 2
            weights[slot, Weighting.months] += 1 / (1 + days / 180) ** 2
        slot_of[places[query]] = -1
        weights[:, Weighting.ever] **= 0.5
        weights[:, Weighting.months] **= 0.5
        weights /= weights.sum(axis=0)
    return places, all_weights


@jit
def hours_apart(first: int, second: int, period: int) -> float:
    """Return the hours between two times on a clock that wraps every `period` seconds."""
    gap = (first - second) % period
    return min(gap, period - gap) / HOUR


@jit
def rational_kernel(distance: float, width: float) -> float:
    """Return a bell curve with long tails: 1 at no distance, and a quarter at `width`."""
    return 1 / (1 + (distance / width) ** 2) ** 2
