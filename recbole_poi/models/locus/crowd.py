"""The `crowd` and `trend` signals: what other users' training rows say.

The asking user's own rows are skipped, so a training target is as unseen as a test target. All
that reads a time or an order reads only rows from before the case's `now`.
"""

from typing import NamedTuple

import numpy as np

from recbole_poi.data.training import TrainingData
from recbole_poi.data.visits import DAY, HOUR
from recbole_poi.jit import jit
from recbole_poi.models.locus.asked import WEIGHTINGS, Asked, bump, clock_gap

NEIGHBOURS = (
    *(f"neighbours {name}" for name in WEIGHTINGS),
    *("close neighbours ever", "close neighbours latest", "walk", "closest neighbour"),
)
MOVES = ("move next", "move around", "move around latest")
VISITORS = ("visitors",)
_TREND_DAYS = (14.0, 90.0, 540.0)
TREND = (
    *(f"newcomers {days:.0f}" for days in _TREND_DAYS),
    *("known", "newcomer days", "busy hour", "busy later", "returns"),
)
_N_NEIGHBOURS, _N_MOVES, _N_TREND = len(NEIGHBOURS), len(MOVES), len(TREND)
# Bounds on the work for one case, however popular its places are.
_MOST_VISITORS, _MOST_MOVES, _MOVE_ANCHORS, _MOST_RECENT = 500, 200, 6, 40
MOVE_STEPS = 4


class Crowd(NamedTuple):
    """The training rows, indexed by place. Each `*_ends` cuts the array after it into lists.

    Attributes:
        visitors: Each place's distinct users.
        places: Each user's distinct places.
        rows: Each place's rows, by time; `row_times` holds their times.
        is_first: Whether each row is its user's first at that place.
        newcomers: For each of `rows`, the first visits so far, decayed at three rates.
        last_time: The time of the latest row.
    """

    visitor_ends: np.ndarray
    visitors: np.ndarray
    place_ends: np.ndarray
    places: np.ndarray
    row_ends: np.ndarray
    rows: np.ndarray
    row_times: np.ndarray
    newcomers: np.ndarray
    is_first: np.ndarray
    user: np.ndarray
    place: np.ndarray
    time: np.ndarray
    local_time: np.ndarray
    last_time: int


def index_crowd(data: TrainingData) -> Crowd:
    """Index the training rows."""
    visits, by_user, by_place = data.visits, data.visited, data.visited.tocsc()
    zeros = np.zeros(len(visits), dtype=np.int64)
    # Rows with no time count as earlier than every case, whose time is 0.
    time, local_time = (zeros - 1, zeros) if visits.time is None else visits.clocks()
    rows = np.lexsort((time, visits.place))
    row_ends = np.searchsorted(visits.place[rows], np.arange(len(data.places) + 1))
    is_first = zeros.astype(bool)
    is_first[np.unique(visits.user * len(data.places) + visits.place, return_index=True)[1]] = True
    lists = by_place.indptr, by_place.indices, by_user.indptr, by_user.indices
    visitor_ends, visitors, place_ends, places = (part.astype(np.int64) for part in lists)
    return Crowd(
        visitor_ends=visitor_ends,
        visitors=visitors,
        place_ends=place_ends,
        places=places,
        row_ends=row_ends,
        rows=rows,
        row_times=time[rows],
        newcomers=_decayed_counts(row_ends, time[rows], is_first[rows]),
        is_first=is_first,
        user=visits.user,
        place=visits.place,
        time=time,
        local_time=local_time,
        last_time=int(time.max()),
    )


@jit
def _decayed_counts(ends: np.ndarray, times: np.ndarray, counted: np.ndarray) -> np.ndarray:
    counts = np.zeros((len(times), len(_TREND_DAYS)), dtype=np.float32)
    for place in range(len(ends) - 1):
        for at in range(ends[place], ends[place + 1]):
            counts[at] = counted[at]
            for scale, days in enumerate(_TREND_DAYS):
                if at > ends[place]:
                    decay = np.exp((times[at - 1] - times[at]) / (days * DAY))
                    counts[at, scale] += counts[at - 1, scale] * decay
    return counts


@jit
def other_visitors(asked: Asked, crowd: Crowd) -> np.ndarray:
    """Return `[cases, places]`, how many other users have visited each place."""
    everyone = np.diff(crowd.visitor_ends).astype(np.float32)
    counts = np.empty((len(asked.user), len(everyone)), dtype=np.float32)
    for case, user in enumerate(asked.user):
        counts[case] = everyone
        counts[case][crowd.places[crowd.place_ends[user] : crowd.place_ends[user + 1]]] -= 1
    return counts


@jit
def neighbours(asked: Asked, crowd: Crowd, visitors: np.ndarray) -> np.ndarray:
    """Return `[cases, places, NEIGHBOURS]`: votes of the users who share the anchors."""
    votes = np.zeros((*visitors.shape, _N_NEIGHBOURS), dtype=np.float32)
    n_users = len(crowd.place_ends) - 1
    overlap, vote = np.zeros((n_users, 5), dtype=np.float32), np.empty(_N_NEIGHBOURS, np.float32)
    touched = np.empty(n_users, dtype=np.int64)
    for case in range(len(visitors)):
        for user in touched[: _overlaps(asked, case, crowd, visitors[case], overlap, touched)]:
            start, stop = crowd.place_ends[user], crowd.place_ends[user + 1]
            for weighting in range(4):
                vote[weighting] = overlap[user, weighting] / np.sqrt(stop - start)
            vote[4], vote[5] = 1e3 * vote[0] ** 3, 30 * vote[1] ** 2
            vote[6], vote[7] = overlap[user, 4] / (stop - start), 0
            overlap[user] = 0
            for place in crowd.places[start:stop]:
                theirs = votes[case, place]
                for column in range(_N_NEIGHBOURS):
                    theirs[column] += vote[column]
                theirs[7] = max(theirs[7], vote[0])
    return votes


@jit
def _overlaps(
    asked: Asked,
    case: int,
    crowd: Crowd,
    visitors: np.ndarray,
    overlap: np.ndarray,
    touched: np.ndarray,
) -> int:
    """Add each other user's weighted share of the anchors; list those users and count them."""
    count = 0
    for slot, anchor in enumerate(asked.anchors[case]):
        start, stop = crowd.visitor_ends[anchor], crowd.visitor_ends[anchor + 1]
        weights, crowded = asked.weights[case, slot], max(visitors[anchor], 1)
        rarity = crowded**-0.5
        for user in crowd.visitors[start : stop : 1 + (stop - start) // _MOST_VISITORS]:
            if user == asked.user[case]:
                continue
            if overlap[user, 0] == 0:
                touched[count], count = user, count + 1
            for weighting in range(4):
                overlap[user, weighting] += weights[weighting] * rarity
            overlap[user, 4] += weights[0] / crowded
    return count


@jit
def _rows_before(crowd: Crowd, place: int, now: int) -> tuple[int, int]:
    start = crowd.row_ends[place]
    return start, start + np.searchsorted(crowd.row_times[start : crowd.row_ends[place + 1]], now)


@jit
def moves(asked: Asked, crowd: Crowd) -> np.ndarray:
    """Return `[cases, places, MOVES]`: where others went just after, or around, the last places."""
    shares = np.zeros((len(asked.user), len(crowd.row_ends) - 1, _N_MOVES), dtype=np.float32)
    for case, now in enumerate(asked.now):
        for slot in range(_MOVE_ANCHORS):
            start, stop = _rows_before(crowd, asked.anchors[case, slot], now)
            rows = crowd.rows[max(start, stop - _MOST_MOVES) : stop]
            rows = rows[crowd.user[rows] != asked.user[case]]
            for row in rows:
                for other in range(max(row - MOVE_STEPS, 0), row + MOVE_STEPS + 1):
                    if other == row or other >= len(crowd.user):
                        continue
                    if crowd.user[other] != crowd.user[row] or crowd.time[other] >= now:
                        continue
                    days, own = abs(crowd.time[other] - crowd.time[row]) / DAY, shares[case]
                    weight = (0.1 + bump(days, 0.4)) / (len(rows) + 3)
                    own[crowd.place[other], 0] += weight * (slot == 0 and other == row + 1)
                    own[crowd.place[other], 1] += weight * (slot == 0)
                    own[crowd.place[other], 2] += weight * asked.weights[case, slot, 1]
    return shares


@jit
def trend(asked: Asked, candidates: np.ndarray, crowd: Crowd) -> np.ndarray:
    """Return `[cases, candidates, TREND]`: each candidate's recent newcomers and usual hours."""
    values = np.zeros((*candidates.shape, _N_TREND), dtype=np.float32)
    for case in range(len(candidates)):
        # Past the end of the training rows the clock stops: silence there is not decline.
        now = min(asked.now[case], crowd.last_time)
        for slot, place in enumerate(candidates[case]):
            start, stop = _rows_before(crowd, place, asked.now[case])
            if start == stop:
                continue
            own, days = values[case, slot], (now - crowd.row_times[stop - 1]) / DAY
            for scale, span in enumerate(_TREND_DAYS):
                own[scale] = np.log1p(3 * crowd.newcomers[stop - 1, scale] * np.exp(-days / span))
            own[3], own[4] = 1, np.log1p(days)
            seen = 0
            for row in crowd.rows[max(start, stop - _MOST_RECENT) : stop]:
                if crowd.user[row] != asked.user[case]:
                    seen += 1
                    own[5] += bump(
                        clock_gap(crowd.local_time[row], asked.local_now[case], DAY), 2.5
                    )
                    own[6] += bump((crowd.local_time[row] - asked.local_now[case]) % DAY / HOUR, 5)
                    own[7] += not crowd.is_first[row]
            own[5], own[6] = (own[5] + 0.3) / (seen + 2), (own[6] + 0.3) / (seen + 2)
            own[7] /= seen + 2
    return values
