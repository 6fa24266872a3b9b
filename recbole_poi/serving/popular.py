"""What people visit, for someone of whom nothing is known."""

from functools import cached_property

import numpy as np

from recbole_poi.data.privacy import MIN_PEOPLE
from recbole_poi.data.visits import HOUR, Visits
from recbole_poi.host.reasons import Sentence
from recbole_poi.ops.indexing import count_matrix
from recbole_poi.serving.places import PlaceLookup

_HOURS_AROUND = 1


class Popularity:
    """Counts people, and never fewer than could hide any one of them."""

    def __init__(self, visits: Visits, places: PlaceLookup) -> None:
        self._visits, self._places = visits, places
        self._overall = _at_least_a_few(places.n_visitors).astype(np.float64)
        self._by_hour: dict[int, np.ndarray] = {}

    def scores(self, hour: int | None) -> np.ndarray:
        """Return each place's visitors, at about a local hour if one is given."""
        if hour is None:
            return self._overall
        return self._at(hour) + self._overall / (self._overall.max() + 1)

    def reasons(self, user: int, place: int, hour: int | None) -> list[str]:
        """Say how many people have been to a place."""
        has_been = self._places.visitors[place, user] if user else 0
        if hour is not None and (people := int(self._at(hour)[place])) - has_been >= MIN_PEOPLE:
            text = f"Popular, not personal: {people:,} people have been here at about this hour."
            return [Sentence(text, "popular_at_hour", figure=people)]
        if (people := int(self._overall[place])) - has_been >= MIN_PEOPLE:
            text = f"Popular, not personal: {people:,} people have been here."
            return [Sentence(text, "popular", figure=people)]
        return []

    def _at(self, hour: int) -> np.ndarray:
        if hour not in self._by_hour:
            visits = self._visits
            is_near = (self._hours - hour + _HOURS_AROUND) % 24 <= 2 * _HOURS_AROUND
            pairs = count_matrix(
                visits.place[is_near], visits.user[is_near], self._places.visitors.shape
            )
            self._by_hour[hour] = _at_least_a_few(np.diff(pairs.indptr))
        return self._by_hour[hour]

    @cached_property
    def _hours(self) -> np.ndarray:
        return self._visits.clocks()[1] // HOUR % 24


def _at_least_a_few(people: np.ndarray) -> np.ndarray:
    return np.where(people >= MIN_PEOPLE, people, 0)
