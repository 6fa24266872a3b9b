"""A run folder behind one object that takes and returns the data's own ids."""

import gc
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recbole_poi.artifacts.layout import RESULT
from recbole_poi.artifacts.run_folder import TrainedRun, read_run, save_run
from recbole_poi.config.request_options import REQUEST
from recbole_poi.config.run_settings import DISCOVER
from recbole_poi.data.cases import whole_histories
from recbole_poi.errors import RequestError, RunFolderError
from recbole_poi.serving.map_page import write_map
from recbole_poi.serving.places import PlaceLookup
from recbole_poi.serving.probes import Probes
from recbole_poi.serving.ranker import Ranker, Request
from recbole_poi.serving.users import UserStore

_FOR_NEW_USERS = {"discover": "Locus, CARec or EASE", "next": "Locus or GRU"}

Near = str | Sequence[float] | None
Categories = str | Iterable[str] | None
File = str | os.PathLike[str]


def load(folder: File) -> "Recommender":
    """Load a run folder, on the CPU. It needs no data set, and runs no code from the folder.

    Raises:
        UserError: The folder is incomplete, damaged, or in a newer format.
    """
    path = Path(folder).expanduser()
    inside = sorted([*path.glob(f"best/{RESULT}"), *path.glob(f"runs/*/seed-*/{RESULT}")])
    if inside and not (path / RESULT).exists():
        raise RunFolderError(
            f"{path} holds a sweep or a comparison. Give one of its run folders, such as "
            f"{inside[0].parent}."
        )
    return Recommender(read_run(path))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the garbage collector, which a list in each of many rows would keep setting off."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Recommender:
    """Recommends places from a trained model. `fit` and `load` return one.

    An answer is a DataFrame with a row per place, best first: `rank`, `item_id`, `name`,
    `categories`, `latitude`, `longitude`, `distance_km`, `score`, `reasons` and `source`. What a
    caller should know about it is in its `attrs["notes"]`, and is logged once.

    Attributes:
        result: What training reported: the model, the task and the metrics.
    """

    def __init__(self, run: TrainedRun) -> None:
        self.result = run.result
        self._run = run
        self._places = PlaceLookup(run.data)
        manifest = run.result.manifest
        timezone = manifest.get("timezone") or manifest.get("options", {}).get("timezone")
        self._users = UserStore(run.data, self._places, timezone)
        self._probes = Probes(run)
        self._ranker = Ranker(run, self._places, self._users, self._probes)

    @property
    def users(self) -> list[str]:
        """The ids of the known users."""
        return self._users.ids[1:]

    @property
    def serves_new_users(self) -> bool:
        """Whether the model can recommend from `visited` alone."""
        return self._probes.serves_new_users

    def save(self, folder: File) -> None:
        """Write a run folder, which `load` reads. It holds every user's check-ins."""
        save_run(self._run, Path(folder))

    def recommend(
        self,
        user: str | int | None = None,
        visited: Any = None,
        *,
        top: int = 10,
        near: Near = None,
        radius_km: float | None = None,
        category: Categories = None,
        at: Any = None,
        new_only: bool = False,
        map_file: File | None = None,
    ) -> pd.DataFrame:
        """Recommend places to one person. With no user and no visit, return popular places.

        Args:
            user: A known user's id. All their check-ins count, held-out ones included.
            visited: A new user's visits, or a known user's newer ones: places by id or name,
                oldest first; (place, time) pairs; or a table with `item_id` and `timestamp`.
            top: The most places to return.
            near: A latitude and longitude, or a place, to measure distances from.
            radius_km: Keep places this close to `near`.
            category: Keep places with this category, or with any of several.
            at: When the visit will be, for a model trained with `query_time=target`.
            new_only: Leave out visited places. The `discover` task always does.
            map_file: Also write the history and the answer as a map, to this `.html` file.

        Returns:
            A row per place, best first.

        Raises:
            UserError: Something is unknown or ambiguous, or the model cannot do what is asked.
        """
        index = 0 if user is None else self._users.find(user)
        newer = self._users.read_visits(visited)  # First, so that its `now` is not after at's.
        request = self._request(top, near, radius_km, category, at, new_only, user=index)
        notes = self._users.notes_on_columns(visited)
        if hidden := [v for v in newer if self._places.is_hidden_from(index, v.place)]:
            newer = [visit for visit in newer if visit not in hidden]
            notes.append("Visits to other people's private places are left out.")
        if newer and not index and not self.serves_new_users:
            raise RequestError(
                f"{self.result.model} cannot serve a new user: it learns a vector for each known "
                f"one. Train {_FOR_NEW_USERS[self.result.task]}, or give no visits to get popular "
                "places."
            )
        rare = [v.place for v in newer if self._places.identifies_others(index, v.place)]
        n_visits = len(newer) + self._users.count_visits(index)
        if 2 * len(rare) > n_visits and self._run.model.reveals_visitors:
            newer = [visit for visit in newer if visit.place not in rare]
            request.allowed[rare] &= not request.new_only
            notes.append("Visits to places with a single visitor change no score.")
        histories = self._users.history(index, newer, request.at)
        notes += self._ranker.notes_on_visits(newer)
        table = self._ranker.for_histories(
            histories, request, notes, extended=bool(newer), reasons=True
        )
        if map_file is not None:
            whom = f"user {user}" if index else "a new user"
            title = f"Places for {whom}" if index or newer else "Popular places"
            seen = histories.visits.place[histories.rows()[1]]
            write_map(map_file, table, self._places, title=title, visited=seen, area=request.area)
        return table

    def recommend_many(
        self,
        users: Iterable[str | int] | None = None,
        *,
        top: int = 10,
        near: Near = None,
        radius_km: float | None = None,
        category: Categories = None,
        at: Any = None,
        new_only: bool = False,
        reasons: bool = False,
    ) -> pd.DataFrame:
        """Recommend to many known users at once, by default to all.

        The options and the rows are those of `recommend`, with `user_id` first. Reasons can cost
        more than the ranking, so they are empty unless `reasons` is set.
        """
        request = self._request(top, near, radius_km, category, at, new_only)
        if users is None:
            indices = np.arange(1, len(self._users.ids))
        else:
            listed = users if pd.api.types.is_list_like(users) else [users]
            indices = np.array([self._users.find(user) for user in listed], dtype=np.int64)
        histories = whole_histories(self._users.visits, indices)
        with _collector_paused():
            return self._ranker.for_histories(
                histories, request, [], reasons=REQUEST.parse("reasons", reasons), name_users=True
            )

    def similar(
        self,
        place: str | int,
        *,
        top: int = 10,
        near: Near = None,
        radius_km: float | None = None,
        category: Categories = None,
        map_file: File | None = None,
    ) -> pd.DataFrame:
        """List the places most like one, given by id or name. The rest is as in `recommend`."""
        request, index = self._request(top, near, radius_km, category), self._places.find(place)
        table = self._ranker.similar_to(index, request)
        if map_file is not None:
            if self._places.is_private[index]:
                raise RequestError(f"{place!r} is a private place, so no map shows it.")
            title = f"Places like {self._places.label(index)}"
            write_map(
                map_file,
                table,
                self._places,
                title=title,
                visited=np.array([index]),
                area=request.area,
                visited_heading="Compared with",
            )
        return table

    def _request(
        self,
        top: Any,
        near: Near,
        radius_km: Any,
        category: Categories,
        at: Any = None,
        new_only: Any = False,
        user: int = 0,
    ) -> Request:
        if at is not None and self.result.protocol["query_time"] != "target":
            raise RequestError(
                f"This {self.result.model} was trained with query_time=last: it was never told "
                "when a visit happens, so it cannot use at. Leave that out, or train Locus or "
                "STELLAR with --task=next --query_time=target."
            )
        area = self._places.area(near, radius_km, user)
        return Request(
            top=min(REQUEST.parse("top", top), len(self._places.catalogue)),
            area=area,
            allowed=self._places.allowed(area, category),
            at=None if at is None else self._users.clock.read(at),
            new_only=REQUEST.parse("new_only", new_only) or self.result.task == DISCOVER,
        )
