"""The facts about one user that reasons are worded from."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from recbole_poi.data.cache import Arrays
from recbole_poi.data.visits import Histories
from recbole_poi.models.locus.city import City

_VISITS_TO_NAME = 40  # A reason names a place among this many latest visits.


class UserContext:
    """One history, for wording reasons.

    A reason must stay true whenever it is read, and speak for the place. It must rest on the user's
    own visits, or on at least `MIN_PEOPLE` other people.

    Attributes:
        history: The history, as a batch of one.
        city: The training rows and the places.
        tables: By group, the arrays that its `fit` returned.
        visits: The history's own rows.
        last_place: The place of the last of them.
    """

    def __init__(self, history: Histories, city: City, tables: Mapping[str, Arrays]) -> None:
        self.history = history
        self.city = city
        self.tables = tables
        self.visits = history.visits.take(history.rows()[1])
        self.last_place = int(self.visits.place[-1])

    @cached_property
    def disliked(self) -> set[int]:
        """The places whose latest rating by the user is below the neutral one."""
        if self.visits.rating is None:
            return set()
        rated = ~np.isnan(self.visits.rating)
        latest = dict(
            zip(self.visits.place[rated].tolist(), self.visits.rating[rated], strict=True)
        )
        neutral = self.city.data.neutral_rating
        return {place for place, rating in latest.items() if rating < neutral}

    def name(self, place: int) -> str:
        """Return what to call a place."""
        places = self.city.data.places
        return places.names[place] or f"place {places.ids[place]}"

    def comparable_places(self, place: int) -> np.ndarray:
        """Return the user's latest places that a reason for this one may name."""
        return self._nameable[self._nameable != place]

    @cached_property
    def _nameable(self) -> np.ndarray:
        latest = set(self.visits.place[-_VISITS_TO_NAME:].tolist())
        return np.array(sorted(latest - self.disliked), dtype=np.int64)

    def others_rows(self, place: int) -> np.ndarray:
        """Return the training rows of other users at a place."""
        index = self.city.index
        rows = index.rows[index.row_indptr[place] : index.row_indptr[place + 1]]
        return rows[index.user[rows] != self.history.user[0]]
