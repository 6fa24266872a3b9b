"""The `habit` signals: how the user's own past visits to a candidate resemble this moment."""

import numpy as np

from recbole_poi.data.visits import DAY, HOUR
from recbole_poi.jit import jit
from recbole_poi.models.locus.asked import Asked, bump, clock_gap

WEEK = 7 * DAY
_OUTING_STOPS = 4
# Each is a sum over the user's visits to the candidate, in the order of `_weigh_visit`.
SUMS = (
    *("count", "steps 2", "steps 10", "steps 50", "days 1", "days 7", "days 45", "today"),
    *("hour narrow", "hour wide", "hour lately", "hour day type", "hour of week", "weekday"),
    *("hour soon", "hour later", "hour of previous"),
    *("follows", "follows lately", "follows quickly", "follows at hour", "follows from hour"),
    *("follows two", "follows previous", "follows in two", "follows category", "follows nearby"),
    *("follows wait", "follows then this hour", "precedes", "wait"),
    *("follows outing", "follows outing lately", "follows slowly", "starts outing"),
)
_SHARES = ("count", "steps 10", "hour lately", "hour day type", "follows lately", "follows nearby")
_SHARE_COLUMNS = tuple(SUMS.index(name) for name in _SHARES)
NAMES = (
    *SUMS,
    *(f"{name} share" for name in _SHARES),
    *("novelty 1", "novelty 8", "novelty 40"),
    *("visited", "last hours", "last steps", "first hours"),
)
_N_SUMS, _N_NAMES = len(SUMS), len(NAMES)


@jit
def habit(
    asked: Asked, candidates: np.ndarray, kind: np.ndarray, position: np.ndarray
) -> np.ndarray:
    """Return `[cases, candidates, NAMES]`.

    Only `novelty`, the user's recent share of first visits, is set for a place not visited.

    Args:
        asked: The histories.
        candidates: `[cases, candidates]` places.
        kind: A number for each place, equal for places with the same categories.
        position: `[3, places]` points in space, in kilometres.
    """
    values = np.zeros((*candidates.shape, _N_NAMES), dtype=np.float32)
    slot_of, term = np.full(len(kind), -1), np.empty(_N_SUMS, dtype=np.float32)
    seen_by = np.full(len(kind), -1)
    for case in range(len(candidates)):
        own, last = values[case], asked.stop[case] - 1
        slot_of[candidates[case]] = np.arange(candidates.shape[1])
        novelty = np.zeros(3, dtype=np.float32)
        for row in range(asked.start[case], last + 1):
            slot, is_new = slot_of[asked.place[row]], seen_by[asked.place[row]] != case
            seen_by[asked.place[row]] = case
            for scale, steps in enumerate((1, 8, 40)):
                novelty[scale] += (is_new - novelty[scale]) / min(
                    steps, row - asked.start[case] + 1
                )
            if slot < 0:
                continue
            _weigh_visit(asked, case, row, kind, position, term)
            for column in range(_N_SUMS):
                own[slot, column] += term[column]
            hours = np.log1p((asked.now[case] - asked.time[row]) / HOUR)
            if own[slot, -4] == 0:
                own[slot, -4], own[slot, -1] = 1, hours
            own[slot, -3], own[slot, -2] = hours, np.log1p(last - row)
        slot_of[candidates[case]] = -1
        own[:, -7:-4] = novelty

        for share, column in enumerate(_SHARE_COLUMNS):
            own[:, _N_SUMS + share] = np.sqrt(own[:, column] / (own[:, column].sum() + 0.1))
        for slot in np.flatnonzero(own[:, 0]):
            own[slot, :_N_SUMS] = np.log1p(10 * own[slot, :_N_SUMS])
    return values


@jit
def _weigh_visit(
    asked: Asked, case: int, row: int, kind: np.ndarray, position: np.ndarray, term: np.ndarray
) -> None:
    place, time, local = asked.place, asked.time, asked.local_time
    first, last, now = asked.start[case], asked.stop[case] - 1, asked.local_now[case]
    steps, days = last - row, (asked.now[case] - time[row]) / DAY
    term[:] = 0
    term[0] = 1
    term[1], term[2], term[3] = np.exp(-steps / 2), np.exp(-steps / 10), np.exp(-steps / 50)
    term[4], term[5], term[6] = np.exp(-min(days, 50)), np.exp(-days / 7), np.exp(-days / 45)
    # A day starts at 4 am, so that a night out is one day.
    day, today = (local[row] - 4 * HOUR) // DAY, (now - 4 * HOUR) // DAY
    term[7] = day == today

    hours = clock_gap(local[row], now, DAY)
    same_type = ((day + 3) % 7 >= 5) == ((today + 3) % 7 >= 5)
    term[8], term[9] = bump(hours, 0.5), bump(hours, 3)
    term[10], term[11] = bump(hours, 1.5) * np.exp(-days / 14), bump(hours, 1.5) * same_type
    term[12], term[13] = bump(clock_gap(local[row], now, WEEK), 3), (today - day) % 7 == 0
    if row < last:
        ahead = (local[row] - now) % DAY / HOUR
        term[14], term[15] = bump(ahead, 3) * term[6], bump(ahead, 14) * term[6]
        term[29] = place[row + 1] == place[last]
    if row == first:
        return

    # The rest compare the visit before this one with the user's last visit.
    before, gap = place[row - 1], (time[row] - time[row - 1]) / HOUR
    from_hour = bump(clock_gap(local[row - 1], local[last], DAY), 2)
    wait = bump(np.log((gap + 0.1) / ((asked.now[case] - time[last]) / HOUR + 0.1)), 1)
    follows = before == place[last]
    term[16] = from_hour * term[3]
    term[17], term[18], term[19] = follows, follows * term[3], follows * bump(gap, 6)
    term[20], term[21] = follows * term[9], follows * from_hour
    if row > first + 1:
        term[22] = follows and place[row - 2] == place[last - 1]
        term[24] = (place[row - 2] == place[last]) * term[3]
    term[23] = (before == place[last - 1]) * term[3]
    term[25] = kind[before] == kind[place[last]]
    squared = 0.0
    for axis in range(3):
        squared += (position[axis, before] - position[axis, place[last]]) ** 2
    term[26] = bump(np.sqrt(squared), 0.7) * term[3]
    term[27], term[28], term[30] = follows * wait, from_hour * bump(hours, 2), wait
    outing = _shared_stops(asked, first, row - 1, last)
    term[31], term[32] = outing, outing**2 * term[3]
    term[33], term[34] = follows * (gap > 6), (gap > 6) * term[3]


@jit
def _shared_stops(asked: Asked, first: int, then: int, now: int) -> float:
    """Weigh the places common to the outings that led up to two rows, the latest stops most."""
    shared = 0.0
    for one in range(then, max(then - _OUTING_STOPS, first - 1), -1):
        for other in range(now, max(now - _OUTING_STOPS, first - 1), -1):
            if asked.place[one] == asked.place[other] and one != other:
                apart = asked.time[then] - asked.time[one] + asked.time[now] - asked.time[other]
                shared += bump(apart / HOUR, 24) / (1 + then - one + now - other)
    return shared
