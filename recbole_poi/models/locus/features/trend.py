"""`trend`: a place's recent first-time visitors, and its usual hours."""

from datetime import UTC, datetime
from functools import cached_property

import numpy as np

from recbole_poi.config.run_settings import DISCOVER
from recbole_poi.data.privacy import MIN_PEOPLE
from recbole_poi.data.visits import DAY, HOUR
from recbole_poi.host.reasons import Sentence
from recbole_poi.jit import jit
from recbole_poi.models.locus.city import InteractionIndex, rows_before
from recbole_poi.models.locus.context import UserContext
from recbole_poi.models.locus.features.base import FeatureGroup, FeatureInputs
from recbole_poi.models.locus.queries import (
    QueryBatch,
    column_numbers,
    hours_apart,
    rational_kernel,
)

_SPANS_DAYS = (14.0, 90.0, 540.0)
_MAX_ROWS = 40  # A place's hours are read off this many of its latest rows.
_DAYS_EXPLAINED = 90
_COLUMNS = [
    *(f"newcomers_{days:.0f}" for days in _SPANS_DAYS),
    *("known", "idle_days", "busy_hour", "busy_later", "returns"),
]
Column = column_numbers(_COLUMNS)
_N_COLUMNS = len(_COLUMNS)


class Trend(FeatureGroup):
    """Time-decayed popularity, from rows that are earlier than the query."""

    name = "trend"
    from_visits = True
    columns = _COLUMNS
    default_tasks = (DISCOVER,)

    def available(self) -> bool:
        return self.city.timed

    @cached_property
    def _newcomers(self) -> np.ndarray:
        return _decayed_first_visits(self.city.index)

    def momentum(self, queries: QueryBatch, places: np.ndarray) -> np.ndarray:
        """Return only the counts of newcomers, which are cheap enough for retrieval."""
        return np.log1p(3 * _newcomer_counts(queries, places, self.city.index, self._newcomers))

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        features = _trend_features(inputs.queries, candidates, self.city.index)
        features[:, :, : len(_SPANS_DAYS)] = self.momentum(inputs.queries, candidates)
        return features

    @staticmethod
    def explain(user: UserContext, place: int) -> str | None:
        """Count first visits in the data's last months, however old the user's own visits are."""
        index = user.city.index
        rows = user.others_rows(place)
        is_recent = index.time[rows] > index.last_time - _DAYS_EXPLAINED * DAY
        people = np.count_nonzero(index.is_first[rows] & is_recent)
        if people < MIN_PEOPLE:
            return None
        month = datetime.fromtimestamp(index.last_time, UTC).strftime("%B %Y")
        text = f"{people} people came for the first time in the three months to {month}."
        return Sentence(text, "newcomers", figure=int(people), words=month)


@jit
def _decayed_first_visits(index: InteractionIndex) -> np.ndarray:
    """Return, for each of `index.rows`, its place's first visits so far, decayed over each span."""
    counts = np.zeros((len(index.rows), len(_SPANS_DAYS)), dtype=np.float32)
    for i, row in enumerate(index.rows):
        counts[i] = index.is_first[row]
        if i > index.row_indptr[index.place[row]]:
            days = (index.row_times[i] - index.row_times[i - 1]) / DAY
            for scale, span in enumerate(_SPANS_DAYS):
                counts[i, scale] += counts[i - 1, scale] * np.exp(-days / span)
    return counts


@jit
def _newcomer_counts(
    queries: QueryBatch, places: np.ndarray, index: InteractionIndex, newcomers: np.ndarray
) -> np.ndarray:
    counts = np.zeros((*places.shape, len(_SPANS_DAYS)), dtype=np.float32)
    for query in range(len(places)):
        now = min(queries.now[query], index.last_time)
        for slot, place in enumerate(places[query]):
            start, stop = rows_before(index, place, queries.now[query])
            if start < stop:
                idle_days = np.float32((now - index.row_times[stop - 1]) / DAY)
                for scale, span in enumerate(_SPANS_DAYS):
                    fading = np.exp(-min(idle_days / np.float32(span), np.float32(50)))
                    counts[query, slot, scale] = newcomers[stop - 1, scale] * fading
    return counts


@jit
def _trend_features(
    queries: QueryBatch, candidates: np.ndarray, index: InteractionIndex
) -> np.ndarray:
    all_features = np.zeros((*candidates.shape, _N_COLUMNS), dtype=np.float32)
    for query in range(len(candidates)):
        # Past the end of the training rows the clock stops: silence there is not decline.
        now = min(queries.now[query], index.last_time)
        local_now = queries.local_now[query]
        for slot, place in enumerate(candidates[query]):
            start, stop = rows_before(index, place, queries.now[query])
            if start == stop:
                continue
            features = all_features[query, slot]
            idle_days = (now - index.row_times[stop - 1]) / DAY
            features[Column.known] = 1
            features[Column.idle_days] = np.log1p(idle_days)

            # Smoothed shares of the latest rows.
            at_this_hour = later_today = 0.3
            returns = 0
            n_rows = 2
            for row in index.rows[max(start, stop - _MAX_ROWS) : stop]:
                if index.user[row] != queries.user[query]:
                    then = index.local_time[row]
                    at_this_hour += rational_kernel(hours_apart(then, local_now, DAY), 2.5)
                    later_today += rational_kernel((then - local_now) % DAY / HOUR, 5)
                    returns += not index.is_first[row]
                    n_rows += 1
            features[Column.busy_hour] = at_this_hour / n_rows
            features[Column.busy_later] = later_today / n_rows
            features[Column.returns] = returns / n_rows
    return all_features
