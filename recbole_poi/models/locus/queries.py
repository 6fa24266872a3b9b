"""A batch of histories as plain arrays, which compiled loops can read."""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from recbole_poi.config.run_settings import DISCOVER
from recbole_poi.data.visits import DAY, HOUR, Histories
from recbole_poi.jit import jit
from recbole_poi.models.locus.city import City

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
        rating: The rating of each row of `place`, or NaN.
        allowed: `[queries, places]`, true where the filters allow. It is empty if there are none.
        new_only: Whether visited places are left out.
        hidden_group: In training, the group of places that each query treats as new, or -1.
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
    rating: np.ndarray
    allowed: np.ndarray
    new_only: bool
    hidden_group: np.ndarray


def build_queries(histories: Histories, city: City, hidden_group: np.ndarray | None) -> QueryBatch:
    """Summarise histories, none of them empty. No row outside them is left in reach."""
    start = np.maximum(histories.start, histories.stop - _MAX_HISTORY)
    histories = replace(histories, start=start).detached()
    visits, timed = histories.visits, city.timed
    if timed:
        time, local_time = visits.clocks()
        now = histories.now()
        local_now = histories.local_now()
    else:
        time = local_time = np.zeros(len(visits), dtype=np.int64)
        now = local_now = np.zeros(len(histories), dtype=np.int64)
    start, stop = histories.start, histories.stop
    recent_places, weights = _recent_places(visits.place, time, start, stop, now, timed)
    return QueryBatch(
        user=histories.user,
        start=start,
        stop=stop,
        now=now,
        local_now=local_now,
        place=visits.place,
        time=time,
        local_time=local_time,
        recent_places=recent_places,
        weights=weights,
        rating=city.ratings_of(visits),
        allowed=np.zeros((0, 0), dtype=bool) if histories.allowed is None else histories.allowed,
        new_only=histories.new_only or city.task == DISCOVER,
        hidden_group=np.full(len(start), -1) if hidden_group is None else hidden_group,
    )


@jit
def _recent_places(
    place: np.ndarray,
    time: np.ndarray,
    start: np.ndarray,
    stop: np.ndarray,
    now: np.ndarray,
    timed: bool,
) -> tuple[np.ndarray, np.ndarray]:
    places = np.zeros((len(start), _MAX_RECENT_PLACES), dtype=np.int64)
    all_weights = np.zeros((*places.shape, N_WEIGHTINGS), dtype=np.float32)
    for query in range(len(start)):
        weights = all_weights[query]
        n_filled = 0
        for row in range(stop[query] - 1, start[query] - 1, -1):
            slot = 0
            while slot < n_filled and places[query, slot] != place[row]:
                slot += 1
            if slot == n_filled:
                if n_filled == _MAX_RECENT_PLACES:
                    continue
                n_filled += 1
                places[query, slot] = place[row]
                weights[slot, Weighting.latest] = 0.75**slot
            steps = stop[query] - 1 - row
            days = (now[query] - time[row]) / DAY if timed else _DAYS_PER_STEP * steps
            weights[slot, Weighting.ever] += 1
            weights[slot, Weighting.days] += 1 / (1 + days / 2) ** 2
            weights[slot, Weighting.months] += 1 / (1 + days / 180) ** 2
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


def column_numbers(columns: Sequence[str]) -> Any:
    """Return an enumeration of columns, by which compiled loops can index them."""
    return IntEnum("Column", list(columns), start=0)


def per_weighting(prefix: str) -> list[str]:
    """Return the names of a feature that comes once for each `Weighting`."""
    return [f"{prefix}_{weighting.name}" for weighting in Weighting]
