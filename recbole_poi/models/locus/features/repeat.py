"""`habit`: how the user's own past visits to a candidate resemble this moment."""

from functools import cached_property

import numpy as np
import pandas as pd

from recbole_poi.config.run_settings import NEXT
from recbole_poi.data.visits import DAY, HOUR, UndatedVisits, is_weekend
from recbole_poi.host.reasons import Sentence
from recbole_poi.jit import jit
from recbole_poi.models.locus.context import UserContext
from recbole_poi.models.locus.features.base import FeatureGroup, FeatureInputs, Reason
from recbole_poi.models.locus.queries import (
    QueryBatch,
    column_numbers,
    hours_apart,
    rational_kernel,
)

_WEEK = 7 * DAY
_DAY_STARTS = 4 * HOUR  # So that a night out is one day.
_OUTING_STOPS = 4
_LONG_GAP_HOURS = 6
_NOVELTY_STEPS = (1, 8, 40)
_PARTS_OF_DAY = ("nights", "mornings", "afternoons", "evenings")
_PART_STARTS = (5, 12, 17, 22)
_MIN_ROUTINE_VISITS = 3

# Each is a sum over the user's visits to the candidate. The two `_add` functions define them.
_SUMS = """
    visits steps_2 steps_10 steps_50 days_1 days_7 days_45 today
    hour_narrow hour_wide hour_lately hour_day_type hour_of_week weekday
    hour_soon hour_later hour_of_previous
    follows follows_lately follows_quickly follows_at_hour follows_from_hour
    follows_two follows_previous follows_in_two follows_category follows_nearby
    follows_wait follows_then_this_hour precedes wait
    follows_outing follows_outing_lately follows_slowly starts_outing
""".split()  # noqa: SIM905
# These sums also come as the candidate's share of their total over all candidates.
_SHARED = ("visits", "steps_10", "hour_lately", "hour_day_type", "follows_lately", "follows_nearby")
_COLUMNS = [
    *_SUMS,
    *(f"{name}_share" for name in _SHARED),
    *(f"novelty_{steps}" for steps in _NOVELTY_STEPS),
    *("visited", "last_hours", "last_steps", "first_hours"),
]
Column = column_numbers(_COLUMNS)
_N_SUMS = len(_SUMS)
_N_COLUMNS = len(_COLUMNS)
_SHARES = tuple((Column[name].value, Column[f"{name}_share"].value) for name in _SHARED)


class Repeat(FeatureGroup):
    """Repeat-consumption features. A place that the user has not visited has only novelty."""

    name = "habit"
    columns = _COLUMNS

    def available(self) -> bool:
        return self.city.task == NEXT

    @cached_property
    def _category_ids(self) -> np.ndarray:
        """A number for each place, equal for places with the same categories."""
        return pd.factorize(pd.Series(map(tuple, self.city.data.places.categories)))[0]

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        return _repeat_features(inputs.queries, candidates, self._category_ids, self.city.points)

    def reason_for(self, column: str) -> Reason:
        if column.startswith(("follows", "precedes")):
            return _explain_transition
        if column.startswith(("hour", "weekday")):
            return _explain_routine
        return _explain_visits


@jit
def _repeat_features(
    queries: QueryBatch, candidates: np.ndarray, category_ids: np.ndarray, points: np.ndarray
) -> np.ndarray:
    all_features = np.zeros((*candidates.shape, _N_COLUMNS), dtype=np.float32)
    for query in range(len(candidates)):
        features = all_features[query]
        first = queries.start[query]
        last = queries.stop[query] - 1
        slot_of = {place: slot for slot, place in enumerate(candidates[query])}
        seen = {0}
        novelty = np.zeros(len(_NOVELTY_STEPS), dtype=np.float32)
        for row in range(first, last + 1):
            place = queries.place[row]
            is_new = place not in seen
            seen.add(place)
            for scale, steps in enumerate(_NOVELTY_STEPS):
                novelty[scale] += (is_new - novelty[scale]) / min(steps, row - first + 1)
            if place in slot_of:
                sums = features[slot_of[place]]
                _add_recency(queries, query, row, sums)
                if row > first:
                    _add_transition(queries, query, row, category_ids, points, sums)

        features[:, Column.novelty_1 : Column.novelty_40 + 1] = novelty
        for column, share in _SHARES:
            features[:, share] = np.sqrt(features[:, column] / (features[:, column].sum() + 0.1))
        for slot in np.flatnonzero(features[:, Column.visited]):
            features[slot, :_N_SUMS] = np.log1p(10 * features[slot, :_N_SUMS])
    return all_features


@jit
def _add_recency(queries: QueryBatch, query: int, row: int, sums: np.ndarray) -> None:
    """Add how recent one visit is, and how close its hour is to the present one."""
    last = queries.stop[query] - 1
    steps = last - row
    days = (queries.now[query] - queries.time[row]) / DAY
    if not sums[Column.visited]:
        sums[Column.visited] = 1
        sums[Column.first_hours] = np.log1p(24 * days)
    sums[Column.last_hours] = np.log1p(24 * days)
    sums[Column.last_steps] = np.log1p(steps)

    sums[Column.visits] += 1
    sums[Column.steps_2] += np.exp(-steps / 2)
    sums[Column.steps_10] += np.exp(-steps / 10)
    sums[Column.steps_50] += np.exp(-steps / 50)
    sums[Column.days_1] += np.exp(-min(days, 50))
    sums[Column.days_7] += np.exp(-days / 7)
    sums[Column.days_45] += np.exp(-days / 45)

    then = queries.local_time[row]
    now = queries.local_now[query]
    hours = hours_apart(then, now, DAY)
    days_between = (now - _DAY_STARTS) // DAY - (then - _DAY_STARTS) // DAY
    sums[Column.today] += days_between == 0
    sums[Column.weekday] += days_between % 7 == 0
    sums[Column.hour_narrow] += rational_kernel(hours, 0.5)
    sums[Column.hour_wide] += rational_kernel(hours, 3)
    sums[Column.hour_lately] += rational_kernel(hours, 1.5) * np.exp(-days / 14)
    sums[Column.hour_of_week] += rational_kernel(hours_apart(then, now, _WEEK), 3)
    if _is_weekend(then - _DAY_STARTS) == _is_weekend(now - _DAY_STARTS):
        sums[Column.hour_day_type] += rational_kernel(hours, 1.5)
    if row < last:
        hours_ahead = (then - now) % DAY / HOUR
        sums[Column.hour_soon] += rational_kernel(hours_ahead, 3) * np.exp(-days / 45)
        sums[Column.hour_later] += rational_kernel(hours_ahead, 14) * np.exp(-days / 45)
        sums[Column.precedes] += queries.place[row + 1] == queries.place[last]


_is_weekend = jit(is_weekend)


@jit
def _add_transition(
    queries: QueryBatch,
    query: int,
    row: int,
    category_ids: np.ndarray,
    points: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add how much the way to one visit resembles where the user is now."""
    place, time, local_time = queries.place, queries.time, queries.local_time
    first = queries.start[query]
    last = queries.stop[query] - 1
    before = place[row - 1]
    lately = np.exp(-(last - row) / 50)
    hours = hours_apart(local_time[row], queries.local_now[query], DAY)
    gap_hours = (time[row] - time[row - 1]) / HOUR
    wait_hours = (queries.now[query] - time[last]) / HOUR
    similar_wait = rational_kernel(np.log((gap_hours + 0.1) / (wait_hours + 0.1)), 1)
    similar_start = rational_kernel(hours_apart(local_time[row - 1], local_time[last], DAY), 2)

    sums[Column.wait] += similar_wait
    sums[Column.hour_of_previous] += similar_start * lately
    sums[Column.follows_then_this_hour] += similar_start * rational_kernel(hours, 2)
    sums[Column.follows_category] += category_ids[before] == category_ids[place[last]]
    if gap_hours > _LONG_GAP_HOURS:
        sums[Column.starts_outing] += lately
    if before == place[last - 1]:
        sums[Column.follows_previous] += lately
    if row > first + 1 and place[row - 2] == place[last]:
        sums[Column.follows_in_two] += lately
    if before == place[last]:
        sums[Column.follows] += 1
        sums[Column.follows_lately] += lately
        sums[Column.follows_quickly] += rational_kernel(gap_hours, _LONG_GAP_HOURS)
        sums[Column.follows_slowly] += gap_hours > _LONG_GAP_HOURS
        sums[Column.follows_at_hour] += rational_kernel(hours, 3)
        sums[Column.follows_from_hour] += similar_start
        sums[Column.follows_wait] += similar_wait
        sums[Column.follows_two] += row > first + 1 and place[row - 2] == place[last - 1]

    squared_km = 0.0
    for axis in range(len(points)):
        squared_km += (points[axis, before] - points[axis, place[last]]) ** 2
    sums[Column.follows_nearby] += rational_kernel(np.sqrt(squared_km), 0.7) * lately
    outing = _shared_stops(queries, first, row - 1, last)
    sums[Column.follows_outing] += outing
    sums[Column.follows_outing_lately] += outing**2 * lately


@jit
def _shared_stops(queries: QueryBatch, first: int, then: int, now: int) -> float:
    """Weigh the places common to the outings that led up to two rows, the latest stops most."""
    time = queries.time
    shared = 0.0
    for one in range(then, max(then - _OUTING_STOPS, first - 1), -1):
        for other in range(now, max(now - _OUTING_STOPS, first - 1), -1):
            if queries.place[one] == queries.place[other] and one != other:
                hours = (time[then] - time[one] + time[now] - time[other]) / HOUR
                shared += rational_kernel(hours, 24) / (1 + then - one + now - other)
    return shared


def _explain_visits(user: UserContext, place: int) -> str | None:
    count = np.count_nonzero(user.visits.place == place)
    if not count or place in user.disliked:
        return None
    return Sentence(f"You have been here {_times(count)}.", "visits", figure=int(count))


def _explain_transition(user: UserContext, place: int) -> str | None:
    places = user.visits.place
    is_later = np.diff(user.visits.clocks()[0]) > 0
    count = np.count_nonzero((places[:-1] == user.last_place) & (places[1:] == place) & is_later)
    if not count or place in user.disliked:
        return None
    text = f"You came here after {user.name(user.last_place)} {_times(count)}."
    return Sentence(text, "visits_after", place=user.last_place, figure=int(count))


def _explain_routine(user: UserContext, place: int) -> str | None:
    if isinstance(user.visits, UndatedVisits) or place in user.disliked:
        return None
    now = user.history.local_now()[0]
    times = user.visits.clocks()[1][user.visits.place == place]
    times = times[times % DAY > 0]  # Midnight stands for a date with no hour.
    same_part = _part_of_day(times) == _part_of_day(now)
    count = np.count_nonzero(same_part & (is_weekend(times) == is_weekend(now)))
    if count < _MIN_ROUTINE_VISITS:
        return None
    days = "weekend" if is_weekend(now) else "weekday"
    when = f"{days} {_PARTS_OF_DAY[_part_of_day(now)]}"
    text = f"You have come here {count} times on {when}."
    return Sentence(text, "routine", figure=int(count), words=when)


def _part_of_day(local_time: np.ndarray) -> np.ndarray:
    return np.digitize(local_time % DAY // HOUR, _PART_STARTS) % len(_PARTS_OF_DAY)


def _times(count: int | np.integer) -> str:
    return {1: "once", 2: "twice"}.get(int(count), f"{count} times")
