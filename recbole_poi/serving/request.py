"""A call's options, checked against one run's places."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from recbole_poi.artifacts.run_folder import TrainedRun
from recbole_poi.config.request_options import REQUEST
from recbole_poi.config.run_settings import DISCOVER
from recbole_poi.data.geo import distance_km
from recbole_poi.serving.clock import TimeResolver
from recbole_poi.serving.filters import WordSearch, meeting
from recbole_poi.serving.places import Area, PlaceLookup, listed_ids

_NEAREST_PER_ANSWER = 10
_NEAREST_SHARE = 0.25  # At most, or a small town would be ranked as if there were no `near`.


@dataclass(frozen=True)
class Nearest:
    """Each place's distance from `near`, and how many of the nearest are ranked."""

    km: np.ndarray
    count: int

    def among(self, allowed: np.ndarray) -> np.ndarray:
        """Keep the nearest of each row's allowed places."""
        km = np.where(allowed, self.km, np.inf)
        return allowed & (km <= np.partition(km, self.count - 1, axis=1)[:, [self.count - 1]])


@dataclass
class Request:
    """What is asked.

    Attributes:
        top: The most places to return.
        area: Where distances are measured from.
        allowed: Marks the places that pass the filters. None if there is no filter.
        at: The time of the visit.
        new_only: Whether visited places are left out.
        per_name: The most places with one name.
        nearest: With `near` and no radius, what narrows the places that each user may be shown.
        notes: What the caller should know about how it was read.
    """

    top: int
    area: Area | None
    allowed: np.ndarray | None
    at: datetime | None
    new_only: bool
    per_name: int | None
    nearest: Nearest | None = None
    notes: list[str] = field(default_factory=list)


class RequestReader:
    """Turns the keywords of `recommend` into a `Request`."""

    def __init__(self, run: TrainedRun, places: PlaceLookup, clock: TimeResolver) -> None:
        self._places, self._clock, self._task = places, clock, run.result.task
        self._search = WordSearch(places.catalogue, run.review_words)

    def read(self, options: dict[str, Any], *, user: int = 0, favour_near: bool = True) -> Request:
        """Check the options. Those that are absent or None do not apply."""
        places, given = self._places, options.get
        request = Request(
            top=min(REQUEST.parse("top", given("top")), len(places.catalogue)),
            area=places.area(given("near"), given("radius_km"), user),
            allowed=None,
            at=None if given("at") is None else self._clock.read(given("at")),
            new_only=REQUEST.parse("new_only", given("new_only", False)) or self._task == DISCOVER,
            per_name=REQUEST.parse("per_name", given("per_name")),
        )
        filters = ("radius_km", "category", "exclude", "candidates", "where", "words")
        is_near = favour_near and request.area and request.area.radius_km is None
        if is_near or any(given(name) is not None for name in filters):
            request.allowed = self._allowed(options, request)
        if is_near:
            request.nearest = self._nearest(request)
        return request

    def _allowed(self, options: dict[str, Any], request: Request) -> np.ndarray:
        places, given = self._places, options.get
        skip_unknown = REQUEST.parse("skip_unknown", given("skip_unknown", False))
        allowed = places.allowed(request.area, given("category")) & places.is_open
        for name, kept in (("candidates", True), ("exclude", False)):
            if given(name) is not None:
                is_listed = np.zeros_like(allowed)
                is_listed[self._find_all(given(name), request, skip_unknown=skip_unknown)] = True
                allowed &= is_listed == kept
        if given("where") is not None:
            allowed &= meeting(places.catalogue, given("where"))
        if given("words") is not None:
            allowed, notes = self._search.matches(given("words"), allowed & ~places.is_private)
            request.notes += notes
        return allowed

    def _find_all(self, listed: Any, request: Request, *, skip_unknown: bool) -> list[int]:
        listed = listed_ids(listed, self._places)
        if skip_unknown:
            unknown = [place for place in listed if place not in self._places]
            request.notes += skipped_note("places", unknown)
            listed = [place for place in listed if place in self._places]
        return [self._places.find(place) for place in listed]

    def _nearest(self, request: Request) -> Nearest | None:
        assert request.area and request.allowed is not None
        n_places = np.count_nonzero(request.allowed & ~self._places.is_private)
        count = min(_NEAREST_PER_ANSWER * max(request.top, 10), int(_NEAREST_SHARE * n_places))
        count = max(count, 3 * request.top)
        if count >= n_places:
            return None
        request.notes.append(f"With no radius_km, the {count:,} nearest places are ranked.")
        km = distance_km(request.area.centre, self._places.coordinates)
        return Nearest(np.nan_to_num(km, nan=np.inf), count)


def skipped_note(what: str, unknown: list[Any]) -> list[str]:
    """Return a note on the users or places that `skip_unknown` passed over, if there are any."""
    if not unknown:
        return []
    named = ", ".join(repr(str(own)) for own in unknown[:5])
    rest = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
    return [f"Unknown {what} were skipped: {named}{rest}."]
