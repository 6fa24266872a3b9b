"""From user ids and lists of visits to the histories that a model reads."""

import math
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from recbole_poi.data import columns as col
from recbole_poi.data.cases import whole_histories
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.visits import Histories, UndatedVisits, Visits
from recbole_poi.errors import RequestError, UnknownIdError
from recbole_poi.serving.clock import TimeResolver, clock_text
from recbole_poi.serving.places import PlaceLookup, split_list
from recbole_poi.terminal import printable


class Visit(NamedTuple):
    """A visit that a caller gives."""

    place: int
    time: datetime | None
    rating: float = math.nan


def as_table_if_records(visited: Any) -> Any:
    """Turn a list of visits that are each a dictionary into a table."""
    if isinstance(visited, list) and visited and all(isinstance(own, dict) for own in visited):
        return pd.DataFrame(visited)
    return visited


class UserStore:
    """Every known user's check-ins, held-out ones included, and visits that arrive later."""

    def __init__(self, data: SplitData, places: PlaceLookup, timezone: str | None) -> None:
        self.visits, self.places = replace(data.visits, rating=data.rating), places
        self.clock = TimeResolver(data.visits, timezone)
        self.ids = data.training.user_ids
        self._by_id = {user: index for index, user in enumerate(self.ids) if index}

    def __contains__(self, user: object) -> bool:
        return str(user) in self._by_id

    def find(self, user: object) -> int:
        """Return a known user's index."""
        if str(user) not in self._by_id:
            raise UnknownIdError(
                f"There is no user {str(user)!r} among the {len(self._by_id):,} in this run. Check "
                "the id or, for someone new, give the places visited and no user, or skip_unknown."
            )
        return self._by_id[str(user)]

    def read_visits(self, visited: Any, *, skip_unknown: bool) -> tuple[list[Visit], list[Any]]:
        """Read places, (place, time) pairs, a table of them, or `PLACE@TIME,PLACE@TIME` text.

        Also return the unknown places that were skipped.
        """
        entries = [self._place_and_time(entry) for entry in self._entries(visited)]
        unknown = [place for place, _ in entries if skip_unknown and place not in self.places]
        visits = [
            Visit(0 if skip_unknown and place not in self.places else self.places.find(place), time)
            for place, time in entries
        ]
        if len({visit.time is None for visit in visits}) > 1:
            raise RequestError("Some visits have a time and some do not. Give one for all or none.")
        if isinstance(visited, pd.DataFrame) and col.RATING in visited:
            try:
                ratings = pd.to_numeric(visited[col.RATING]).to_numpy(float, na_value=math.nan)
            except ValueError, TypeError:
                raise RequestError(
                    f"In the table of visits, {col.RATING} must be numbers."
                ) from None
            visits = [v._replace(rating=r) for v, r in zip(visits, ratings, strict=True)]
        return [visit for visit in visits if visit.place], unknown

    def notes_on_columns(self, visited: Any, *, reads_ratings: bool) -> list[str]:
        """Return a note on the columns of a table of visits that do not count towards scores."""
        if not isinstance(visited, pd.DataFrame):
            return []
        read = [col.USER, col.PLACE, col.TIME] + [col.RATING] * reads_ratings
        unread = [str(name) for name in visited.dropna(axis=1, how="all") if name not in read]
        if not unread:
            return []
        return [f"These columns of the visits change no score: {printable(', '.join(unread))}."]

    def history(self, user: int, newer: list[Visit], at: datetime | None) -> Histories:
        """Return one history: all that is known of the user (0 for none), and the newer visits."""
        known = whole_histories(self.visits, np.array([user]))
        if not newer:
            return known
        rows = np.arange(known.start[0], known.stop[0])
        visits = self._extended(user, self.visits.take(rows), newer, at)
        return whole_histories(visits, known.user)

    def asked_at(self, histories: Histories, at: datetime | None) -> Histories:
        """Add the time of the visit to predict: `at`, or else the usual gap after the last one."""
        time, local_time = (clock[histories.stop - 1] for clock in histories.visits.clocks())
        if at is None:
            return replace(histories, query_time=time + self.clock.usual_gap)
        # Models find the local hour by adding the wait to the last visit's local time. Measuring
        # the wait on the local clock keeps that hour right when summer time has changed since.
        offsets, which = np.unique(local_time - time, return_inverse=True)
        asked = np.array([self.clock.seconds(at, int(offset))[1] for offset in offsets])[which]
        if (asked < local_time).any():
            raise RequestError(
                f"at is {clock_text(asked.min())} local time, before a visit in the history, at "
                f"{clock_text(local_time.max())}. Give a later time."
            )
        return replace(histories, query_time=time + asked - local_time)

    def _entries(self, visited: Any) -> Iterable[Any]:
        if isinstance(visited, pd.DataFrame):
            if col.PLACE not in visited:
                raise RequestError(f"A table of visits needs {col.PLACE}, and may have {col.TIME}.")
            if col.USER in visited and visited[col.USER].nunique() > 1:
                raise RequestError("The table of visits has several users. Give one user's rows.")
            times = visited.get(col.TIME, [None] * len(visited))
            return zip(visited[col.PLACE], times, strict=True)
        if isinstance(visited, str):
            return [visited] if visited in self.places else split_list(visited)
        if isinstance(visited, dict):
            return visited.items()
        if visited is None:
            return []
        return visited if isinstance(visited, Iterable) else [visited]

    def _place_and_time(self, entry: Any) -> tuple[Any, datetime | None]:
        place, time = entry, None
        if isinstance(entry, tuple | list) and len(entry) == 2:
            place, time = entry
        elif isinstance(entry, str) and "@" in entry and entry not in self.places:
            before, _, after = map(str.strip, entry.rpartition("@"))
            if before in self.places or after[:1].isdigit():
                place, time = before, after
        return place, None if pd.isna(time) is True else self.clock.read(time)

    def _extended(self, user: int, old: Visits, newer: list[Visit], at: datetime | None) -> Visits:
        places = np.r_[old.place, [visit.place for visit in newer]]
        old_ratings = np.full(len(old), np.nan) if old.rating is None else old.rating
        ratings = np.r_[old_ratings, [visit.rating for visit in newer]]
        users = np.full(len(places), user)
        last, offset = None, self.clock.end_offset
        if old.time is not None and len(old):
            last, last_local = (int(clock[-1]) for clock in old.clocks())
            offset = last_local - last
        dated = [self.clock.seconds(visit.time, offset) for visit in newer if visit.time]
        if old.time is None:
            if dated:
                order = np.argsort([time for time, _ in dated], kind="stable")
                places[len(old) :] = places[len(old) + order]
                ratings[len(old) :] = ratings[len(old) + order]
            return Visits(users, places, rating=ratings)
        if dated:
            times, local_times = np.array(dated).T
        else:
            before = self.clock.seconds(at, offset)[1] - offset if at else None
            times = self.clock.assumed_times(len(newer), after=last, before=before)
            local_times = times + offset
        times, local_times = np.r_[old.time, times], np.r_[old.local_time, local_times]
        order = np.argsort(times, kind="stable")
        kind = Visits if dated else UndatedVisits
        return kind(users, places[order], times[order], local_times[order], ratings[order])
