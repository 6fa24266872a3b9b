"""Why Locus recommended a place: the signals that raised its score, in words."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import torch

from recbole_poi.data.cache import Arrays
from recbole_poi.data.catalogue import Catalogue
from recbole_poi.data.geo import distance_km
from recbole_poi.data.privacy import MIN_PEOPLE
from recbole_poi.data.visits import DAY, HOUR, Histories, is_weekend
from recbole_poi.host.traits import UndatedVisits
from recbole_poi.models.locus.crowd import MOVE_STEPS
from recbole_poi.models.locus.signals import Shortlists, Signals

_MOST_REASONS = 3
_VISITS_TO_NAME = 40  # A reason names a place among this many latest visits.
_NEAR_KM = 2.0  # A greater distance does not speak for a place.
_TREND_DAYS = 90
_LEAST_EFFECT = 0.1  # In log-odds.
_PARTS_OF_DAY = ("nights", "mornings", "afternoons", "evenings")
_PART_STARTS = (5, 12, 17, 22)


def topic_of(signal: str) -> str:
    """Return the reason that a signal counts towards: its group, with `habit` cut in three."""
    group, name = signal.split(": ")
    if group == "habit" and name.startswith(("follows", "precedes")):
        return "follows"
    if group == "habit" and name.startswith(("hour", "weekday")):
        return "routine"
    return "crowd" if group == "taste" else group


def effects(
    rerank: Callable[[Shortlists], torch.Tensor],
    lists: Shortlists,
    names: list[str],
    shown: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return, by topic, how far each shown candidate's score falls without it.

    A topic is taken away by giving the candidates marked in `shown` the shortlist's mean values.
    """
    topics, scores = np.array([topic_of(name) for name in names]), rerank(lists)
    values = lists.values.astype(np.float32)
    usual, falls = values.mean(axis=1, keepdims=True), {}
    for topic in dict.fromkeys(topics.tolist()):
        without = np.where(shown[:, :, None] & (topics == topic), usual, values)
        falls[topic] = (scores - rerank(replace(lists, values=without))).numpy()
    return falls


def neutral_rating(ratings: np.ndarray | None) -> float:
    """Return the middle of the ratings' scale, which is 1 to 5 unless they go outside that."""
    if ratings is None or (np.nanmin(ratings) >= 1 and np.nanmax(ratings) <= 5):
        return 3.0
    return float(np.nanmin(ratings) + np.nanmax(ratings)) / 2


@dataclass(frozen=True)
class Evidence:
    """What reasons draw on, besides the rows.

    Attributes:
        profiles: The places' tables, by group.
        n_writers: How many people wrote about each place.
        n_raters: How many people each place's mean opinion comes from.
        neutral_rating: A user who rated a place below this did not like it.
    """

    profiles: Arrays
    n_writers: np.ndarray
    n_raters: np.ndarray
    neutral_rating: float

    @cached_property
    def usual_opinion(self) -> float:
        """An opinion above this is above both the mean rating and most rated places."""
        return max(float(np.median(self.profiles["opinion"][self.n_raters > 0])), 0)


@dataclass(frozen=True)
class Teller:
    """Words the reasons for one history. Each topic's method states a fact, or returns nothing.

    A fact stays true whenever it is read, speaks for the place, and rests on the user's own visits
    or on enough other people to disclose none of them.
    """

    history: Histories
    places: Catalogue
    signals: Signals
    evidence: Evidence

    def reasons(self, place: int, falls: dict[str, float]) -> list[str]:
        """Return the sentences of the topics that raised a place's score most."""
        sentences: list[str] = []
        for topic in sorted(falls, key=lambda topic: -falls[topic]):
            if falls[topic] >= _LEAST_EFFECT and len(sentences) < _MOST_REASONS:
                sentences += filter(None, [getattr(self, f"_{topic}")(place)])
        return sentences

    @property
    def _rows(self) -> slice:
        return slice(self.history.start[0], self.history.stop[0])

    @property
    def _visited(self) -> np.ndarray:
        return self.history.visits.place[self._rows]

    @property
    def _dated(self) -> bool:
        return self.signals.timed and not isinstance(self.history.visits, UndatedVisits)

    @cached_property
    def _disliked(self) -> set[int]:
        """The places whose latest rating by the user is a low one."""
        if self.history.visits.rating is None:
            return set()
        ratings = self.history.visits.rating[self._rows]
        rated = ~np.isnan(ratings)
        latest = dict(zip(self._visited[rated].tolist(), ratings[rated].tolist(), strict=True))
        return {place for place, rating in latest.items() if rating < self.evidence.neutral_rating}

    def _name(self, place: int) -> str:
        return self.places.names[place] or f"place {self.places.ids[place]}"

    def _others(self, place: int) -> np.ndarray:
        """Return the user's latest places that a reason for this one may name."""
        return np.setdiff1d(self._visited[-_VISITS_TO_NAME:], [place, *self._disliked])

    def _most_alike(self, group: str, place: int, others: np.ndarray) -> int | None:
        vectors = self.evidence.profiles[group]
        cosines = vectors[others] @ vectors[place]
        return int(others[cosines.argmax()]) if (cosines > 0).any() else None

    def _habit(self, place: int) -> str | None:
        count = np.count_nonzero(self._visited == place)
        if not count or place in self._disliked:
            return None
        return f"You have been here {_times(count)}."

    def _follows(self, place: int) -> str | None:
        visited, times = self._visited, self.history.visits.clocks()[0][self._rows]
        followed = (visited[:-1] == visited[-1]) & (visited[1:] == place) & (np.diff(times) > 0)
        if not followed.any() or place in self._disliked:
            return None
        return f"You came here after {self._name(visited[-1])} {_times(followed.sum())}."

    def _routine(self, place: int) -> str | None:
        if not self._dated or place in self._disliked:
            return None
        times, local_times = (clock[self._rows] for clock in self.history.visits.clocks())
        now = times[-1] if self.history.query_time is None else self.history.query_time[0]
        local_now = now + local_times[-1] - times[-1]
        visits = local_times[self._visited == place]
        visits = visits[visits % DAY > 0]  # Midnight stands for a date with no hour.
        same_part = _part_of_day(visits) == _part_of_day(local_now)
        count = np.count_nonzero(same_part & (is_weekend(visits) == is_weekend(local_now)))
        if count < 3:
            return None
        days = "weekend" if is_weekend(local_now) else "weekday"
        return (
            f"You have come here {count} times on {days} {_PARTS_OF_DAY[_part_of_day(local_now)]}."
        )

    def _distance(self, place: int) -> str | None:
        others = self._others(place)
        if self.signals.task == "next" and self._visited[-1] in others:
            others = self._visited[-1:]
        km = distance_km(self.places.coordinates[others], self.places.coordinates[place])
        if not (km <= _NEAR_KM).any():
            return None
        nearest, name = np.nanmin(km), self._name(others[np.nanargmin(km)])
        if nearest < 0.05:
            return f"In the same area as {name}."
        if nearest < 1:
            return f"{round(nearest, 2) * 1000:.0f} m from {name}."
        return f"{nearest:.1f} km from {name}."

    def _text(self, place: int) -> str | None:
        places = np.r_[place, self._others(place)]
        writers = self.evidence.n_writers[places]
        other_writers = writers - np.isin(places, self._visited)
        is_safe = (writers == 0) | (other_writers >= MIN_PEOPLE)
        alike = self._most_alike("text", place, places[is_safe][1:]) if is_safe[0] else None
        return f"It is described in words like those for {self._name(alike)}." if alike else None

    def _category(self, place: int) -> str | None:
        alike = self._most_alike("category", place, self._others(place))
        categories = self.places.categories
        shared = [name for name in categories[place] if name in categories[alike or 0]]
        return f"{shared[-1]}, like {self._name(alike)}." if alike and shared else None

    def _crowd(self, place: int) -> str | None:
        crowd, others = self.signals.crowd, self._others(place)

        def visitors(of: int) -> np.ndarray:
            return crowd.visitors[crowd.visitor_ends[of] : crowd.visitor_ends[of + 1]]

        comes = np.zeros(len(crowd.place_ends), dtype=bool)
        comes[visitors(place)] = True
        comes[self.history.user[0]] = False
        shared = [int(np.count_nonzero(comes[visitors(other)])) for other in others]
        if max(shared, default=0) < MIN_PEOPLE:
            return None
        return f"{max(shared)} visitors of {self._name(others[np.argmax(shared)])} came here too."

    def _others_rows(self, place: int) -> np.ndarray:
        crowd = self.signals.crowd
        rows = crowd.rows[crowd.row_ends[place] : crowd.row_ends[place + 1]]
        return rows[crowd.user[rows] != self.history.user[0]]

    def _moves(self, place: int) -> str | None:
        crowd, last = self.signals.crowd, self._visited[-1]
        if not self.signals.timed or last == place or last in self._disliked:
            return None
        rows = self._others_rows(place)
        around = (rows[:, None] + np.arange(-MOVE_STEPS, MOVE_STEPS + 1)).clip(
            0, len(crowd.user) - 1
        )
        moved = (crowd.place[around] == last) & (crowd.user[around] == crowd.user[rows, None])
        people = len(np.unique(crowd.user[rows[moved.any(axis=1)]]))
        if people < MIN_PEOPLE:
            return None
        return f"{people} people came here a few visits before or after {self._name(last)}."

    def _trend(self, place: int) -> str | None:
        """Count first visits in the data's last months, however old the user's own are."""
        crowd, rows = self.signals.crowd, self._others_rows(place)
        is_recent = crowd.time[rows] > crowd.last_time - _TREND_DAYS * DAY
        people = np.count_nonzero(crowd.is_first[rows] & is_recent)
        if people < MIN_PEOPLE:
            return None
        month = datetime.fromtimestamp(crowd.last_time, UTC).strftime("%B %Y")
        return f"{people} people came for the first time in the three months to {month}."

    def _opinion(self, place: int) -> str | None:
        other_raters = self.evidence.n_raters[place] - (place in self._visited)
        if other_raters < MIN_PEOPLE:
            return None
        if self.evidence.profiles["opinion"][place] <= self.evidence.usual_opinion:
            return None
        return "Its visitors like it more than most places."


def _part_of_day(local_time: np.ndarray) -> np.ndarray:
    return np.digitize(local_time % DAY // HOUR, _PART_STARTS) % len(_PARTS_OF_DAY)


def _times(count: int | np.integer) -> str:
    return {1: "once", 2: "twice"}.get(int(count), f"{count} times")
