"""The catalogue as callers see it: finding a place, filtering, and describing results."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from recbole_poi.config.request_options import REQUEST
from recbole_poi.data import columns as col
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.privacy import MIN_PEOPLE, private_places
from recbole_poi.errors import RequestError, UnknownIdError, did_you_mean
from recbole_poi.ops.indexing import count_matrix
from recbole_poi.terminal import printable

_MAX_MATCHES_LISTED = 15
_FEW_USERS = 10 * MIN_PEOPLE


@dataclass(frozen=True)
class Area:
    """A latitude and longitude to measure from, and how far from it a place may be."""

    centre: np.ndarray
    radius_km: float | None


def split_list(text: str) -> list[str]:
    """Split at commas. An entry that holds one is written in double quotes."""
    entries = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    return [entry.strip() for entry in entries if entry.strip()]


def listed_ids(given: Any, known: Container[Any]) -> list[Any]:
    """Return None, one id, several, or text with commas between them, as a list."""
    if isinstance(given, str):
        return [given] if given in known else split_list(given)
    return [] if given is None else list(given) if isinstance(given, Iterable) else [given]


class PlaceLookup:
    """Looks places up by id, name, category and position.

    Attributes:
        visitors: `[places, users]`, with a one for each of a place's visitors.
        n_visitors: How many people have been to each place.
        is_private: Marks the places that only their own visitors may be shown.
        is_open: Marks those that `update` has not closed.
    """

    def __init__(self, data: SplitData) -> None:
        catalogue, visits = data.training.places, data.visits
        self.catalogue, self.coordinates = catalogue, catalogue.coordinates
        self.visitors = count_matrix(visits.place, visits.user, data.training.shape[::-1]).sign()
        self.n_visitors = np.diff(self.visitors.indptr)
        self.is_private = private_places(catalogue, self.n_visitors)
        is_closed = catalogue.table.reindex(columns=[col.CLOSED])[col.CLOSED] == 1
        self.is_open = np.r_[False, ~is_closed]
        self.is_public = self.is_open & ~self.is_private
        self._by_id = {place: index for index, place in enumerate(catalogue.ids) if index}

    def __contains__(self, place: object) -> bool:
        return str(place) in self._by_id or _key(str(place)) in self._by_name

    def find(self, place: object) -> int:
        """Return the index of the place with this id or, failing that, this name."""
        text = str(place)
        if text in self._by_id:
            return self._by_id[text]
        matches = self._by_name.get(_key(text), [])
        public = [match for match in matches if not self.is_private[match]]
        if len(public or matches) == 1:
            return (public or matches)[0]
        if public:
            cause = f"{len(public)} places are called {text!r}. Give one by its id:"
            raise RequestError(cause + self._listing(public))
        if matches:
            raise RequestError(f"Several private places are called {text!r}. Give one by its id.")
        cause = f"No place has the id or the name {text!r}."
        if _key(text) and (matches := self._containing(_key(text))):
            raise UnknownIdError(f"{cause} These names contain it:{self._listing(matches)}")
        public_names = compress(self.catalogue.names, ~self.is_private)
        hint = printable(did_you_mean(text, filter(None, public_names)))
        raise UnknownIdError(cause + (hint or " Only places of the training data set are known."))

    def is_hidden_from(self, user: int, place: int) -> bool:
        """Return whether a place is private, and has no stored check-in of this user."""
        return bool(self.is_private[place]) and not self.visitors[place, user]

    def identifies_others(self, user: int, place: int) -> bool:
        """Return whether a place that is new to a user has one visitor, and so points to them.

        With only a handful of users every place does, and nothing can be hidden.
        """
        is_rare = self.n_visitors[place] == 1 and not self.visitors[place, user]
        return is_rare and self.visitors.shape[1] > _FEW_USERS

    def label(self, index: int) -> str:
        """Return a place's name, or its id if it has none."""
        return self.catalogue.names[index] or f"Place {self.catalogue.ids[index]}"

    def area(self, near: Any, radius_km: Any, user: int) -> Area | None:
        """Read `near`, which is a latitude and longitude or a place, and the radius around it."""
        radius = REQUEST.parse("radius_km", radius_km)
        if near is None:
            if radius is not None:
                raise RequestError("radius_km needs a centre. Add near, as LAT,LON or as a place.")
            return None
        if not self.catalogue.has_coordinates:
            raise RequestError("near needs latitudes and longitudes, and these places have none.")
        return Area(self._centre(near, user), radius)

    def allowed(self, area: Area | None, category: str | Iterable[str] | None) -> np.ndarray:
        """Mark the places within the area that have any of the categories."""
        allowed = np.ones(len(self.catalogue), dtype=bool)
        if category is not None:
            allowed[:] = False
            allowed[self._of_categories(category)] = True
        if area and area.radius_km is not None:
            is_inside = np.zeros_like(allowed)
            is_inside[self.catalogue.within(area.centre, area.radius_km)] = True
            allowed &= is_inside
        return allowed

    def few_per_name(self, ranked: np.ndarray, most: int) -> np.ndarray:
        """Mark, in each row of ranked places, the first few of each name, and all with none."""
        names = pd.DataFrame(
            {
                "row": np.arange(ranked.size) // ranked.shape[1],
                "name": self._name_numbers[ranked.ravel()],
            }
        )
        return (names.groupby(["row", "name"]).cumcount().to_numpy() < most).reshape(ranked.shape)

    @cached_property
    def _name_numbers(self) -> np.ndarray:
        numbers = np.arange(len(self.catalogue))
        for places in self._by_name.values():
            numbers[places] = places[0]
        return numbers

    @cached_property
    def _by_name(self) -> Mapping[str, list[int]]:
        return _grouped([name] for name in self.catalogue.names)

    @cached_property
    def _by_category(self) -> Mapping[str, list[int]]:
        return _grouped(self.catalogue.categories)

    def _containing(self, key: str) -> list[int]:
        found = (place for name, places in self._by_name.items() if key in name for place in places)
        return [place for place in found if not self.is_private[place]]

    def _listing(self, places: list[int]) -> str:
        lines = []
        for place in places[:_MAX_MATCHES_LISTED]:
            latitude, longitude = self.coordinates[place]
            position = "" if np.isnan(latitude) else f"at {latitude:.5f},{longitude:.5f}"
            kinds = ", ".join(self.catalogue.categories[place][-2:])
            parts = self.catalogue.ids[place], self.catalogue.names[place], kinds, position
            lines.append(printable("  ".join(filter(None, parts))))
        if len(places) > len(lines):
            lines.append(f"and {len(places) - len(lines):,} more")
        return "".join(f"\n  {line}" for line in lines)

    def _centre(self, near: Any, user: int) -> np.ndarray:
        parts = near.split(",") if isinstance(near, str) else np.array(near, object).ravel()
        try:
            latitude, longitude = map(float, parts)
        except ValueError, TypeError:
            if len(parts) != 1 and near not in self:
                raise RequestError(f"near must be LAT,LON or a place, not {near!r}.") from None
            place = self.find(near)
            if self.is_hidden_from(user, place):
                raise RequestError(f"{near!r} is a private place. Give near as LAT,LON.") from None
            centre = self.coordinates[place]
            if np.isnan(centre).any():
                raise RequestError(f"{near!r} has no position. Give near as LAT,LON.") from None
            return centre
        if not (abs(latitude) <= 90 and abs(longitude) <= 180):
            raise RequestError(
                f"near is {near!r}, but must be a latitude from -90 to 90 and then a longitude "
                "from -180 to 180."
            )
        return np.array([latitude, longitude])

    def _of_categories(self, category: str | Iterable[str]) -> list[int]:
        if not self._by_category:
            raise RequestError("category cannot be used: these places have no categories.")
        if isinstance(category, str):
            category = [category] if _key(category) in self._by_category else split_list(category)
        elif not isinstance(category, Iterable):
            category = [category]
        places: list[int] = []
        for name in list(map(str, category)) or [""]:
            if _key(name) not in self._by_category:
                known = self.catalogue.category_names
                commonest = sorted(known, key=lambda k: -len(self._by_category.get(_key(k), ())))
                hint = did_you_mean(name, known) or f" The commonest: {', '.join(commonest[:8])}."
                if whole := next((k for k in commonest if name in re.split(r"\s*[,;]\s*", k)), ""):
                    hint = (
                        f" {whole!r} is one category. To split it, convert with --list_separator."
                    )
                raise UnknownIdError(f"No place has the category {name!r}.{printable(hint)}")
            places += self._by_category[_key(name)]
        return places


def _key(name: str) -> str:
    """Return the form of a name that is compared: without case, spacing or kinds of apostrophe."""
    plain = unicodedata.normalize("NFKC", name).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return " ".join(plain.casefold().split())


def _grouped(names: Iterable[list[str]]) -> Mapping[str, list[int]]:
    places = defaultdict(list)
    for place, own in enumerate(names):
        for key in filter(None, map(_key, own)):
            places[key].append(place)
    return dict(places)
