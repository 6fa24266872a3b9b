"""A batch of histories in the form that the signal kernels read."""

from typing import NamedTuple

import numpy as np

from recbole_poi.data.visits import DAY, HOUR, Histories
from recbole_poi.jit import jit

# Signals that compare a candidate with the visited places come once for each of these weightings.
WEIGHTINGS = ("ever", "latest", "days", "months")
_MOST_ANCHORS = 100
_LONGEST_HISTORY = 2000
_DAYS_PER_STEP = 8.0  # Stands in for the age of a visit where there is order but no time.


class Asked(NamedTuple):
    """Histories, and a summary of each. Without times, every time is 0.

    Attributes:
        user: Each case's user, whose own training rows the crowd's signals skip.
        start: Where each history starts in `place`, `time` and `local_time`.
        stop: Where it stops.
        now: The query time if it is revealed, else the time of the last visit.
        local_now: The same on the local clock.
        anchors: `[cases, 100]`, the distinct places visited, latest first, padded with 0.
        weights: `[cases, 100, weightings]`, summing to one over the anchors.
    """

    user: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    now: np.ndarray
    local_now: np.ndarray
    place: np.ndarray
    time: np.ndarray
    local_time: np.ndarray
    anchors: np.ndarray
    weights: np.ndarray


def ask(histories: Histories, n_places: int, *, timed: bool) -> Asked:
    """Summarise histories, none of them empty."""
    visits, last = histories.visits, histories.stop - 1
    time, local_time = visits.clocks() if timed else [np.zeros(len(visits), dtype=np.int64)] * 2
    now = (
        time[last] if histories.query_time is None else np.maximum(histories.query_time, time[last])
    )
    start = np.maximum(histories.start, histories.stop - _LONGEST_HISTORY)
    summary = _anchors(visits.place, time, start, histories.stop, now, n_places, timed)
    local_now = now + local_time[last] - time[last]
    rows = visits.place, time, local_time
    return Asked(histories.user, start, histories.stop, now, local_now, *rows, *summary)


@jit
def _anchors(
    place: np.ndarray,
    time: np.ndarray,
    start: np.ndarray,
    stop: np.ndarray,
    now: np.ndarray,
    n_places: int,
    timed: bool,
) -> tuple[np.ndarray, np.ndarray]:
    anchors = np.zeros((len(start), _MOST_ANCHORS), dtype=np.int64)
    weights = np.zeros((len(start), _MOST_ANCHORS, len(WEIGHTINGS)), dtype=np.float32)
    slot_of = np.full(n_places, -1)
    for case in range(len(start)):
        filled, own = 0, weights[case]
        for row in range(stop[case] - 1, start[case] - 1, -1):
            slot, days = slot_of[place[row]], (now[case] - time[row]) / DAY
            days = days if timed else _DAYS_PER_STEP * (stop[case] - 1 - row)
            if slot < 0:
                if filled == _MOST_ANCHORS:
                    continue
                slot = slot_of[place[row]] = filled
                anchors[case, slot], filled = place[row], filled + 1
                own[slot, 1] = 0.75**slot
            own[slot, 0] += 1
            own[slot, 2] += 1 / (1 + days / 2) ** 2
            own[slot, 3] += 1 / (1 + days / 180) ** 2
        slot_of[anchors[case]] = -1
        own[:, 0], own[:, 3] = np.sqrt(own[:, 0]), np.sqrt(own[:, 3])
        own /= own.sum(axis=0)
    return anchors, weights


@jit
def clock_gap(first: int, second: int, period: int) -> float:
    """Return the hours between two times on a clock that wraps every `period` seconds."""
    gap = (first - second) % period
    return min(gap, period - gap) / HOUR


@jit
def bump(distance: float, width: float) -> float:
    """Return a bell curve: 1 at no distance, a quarter at `width`."""
    return 1 / (1 + (distance / width) ** 2) ** 2
