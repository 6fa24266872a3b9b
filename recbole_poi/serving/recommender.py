"""A run folder behind one object that takes and returns the data's own ids."""

import gc
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recbole_poi.data.cases import whole_histories
from recbole_poi.errors import UserError
from recbole_poi.experiment.run_folder import RESULT, SavedRun, read_run
from recbole_poi.serving.abilities import Abilities
from recbole_poi.serving.map_page import write_map
from recbole_poi.serving.places import Places
from recbole_poi.serving.ranker import Ranker, Wish
from recbole_poi.serving.visitors import Visitors
from recbole_poi.settings import Setting

_TOP = Setting("top", 10, "int", "[1, inf)", "It is how many places to return.")
_NEW_ONLY, _REASONS = (Setting(name, False, "bool") for name in ("new_only", "reasons"))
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
        raise UserError(
            f"{path} holds a sweep or a comparison. Give one of its run folders, such as "
            f"{inside[0].parent}."
        )
    return Recommender(read_run(path))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A list in each of many rows sets off full garbage collections, which outlast the scoring."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Recommender:
    """Recommends from a saved model. docs/recommend.md describes the options and the columns.

    What a caller should know about an answer is in its `attrs["notes"]`, and is logged once.

    Attributes:
        result: What training reported: the model, the task and the metrics.
    """

    def __init__(self, run: SavedRun) -> None:
        self.result = run.result
        self._places = Places(run.data)
        timezone = run.result.manifest.get("options", {}).get("timezone")
        self._visitors = Visitors(run.data, self._places, timezone)
        self._abilities = Abilities(run)
        self._ranker = Ranker(run, self._places, self._visitors, self._abilities)

    @property
    def users(self) -> list[str]:
        """The ids of the known users."""
        return self._visitors.ids[1:]

    @property
    def serves_new_users(self) -> bool:
        """Whether the model can recommend from `visited` alone."""
        return self._abilities.serves_new_users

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
        index = 0 if user is None else self._visitors.find(user)
        newer = self._visitors.read_visits(visited)  # First, so that its `now` is not after at's.
        wish = self._wish(top, near, radius_km, category, at, new_only, user=index)
        notes = self._visitors.notes_on_columns(visited)
        if hidden := [v for v in newer if self._places.is_hidden_from(index, v.place)]:
            newer = [visit for visit in newer if visit not in hidden]
            notes.append("Visits to other people's private places are left out.")
        if newer and not index and not self.serves_new_users:
            raise UserError(
                f"{self.result.model} cannot serve a new user: it learns a vector for each known "
                f"one. Train {_FOR_NEW_USERS[self.result.task]}, or give no visits to get popular "
                "places."
            )
        histories = self._visitors.history(index, newer, wish.at)
        notes += self._ranker.notes_on_visits(newer)
        table = self._ranker.for_histories(
            histories, wish, notes, extended=bool(newer), reasons=True
        )
        if map_file is not None:
            whom = f"user {user}" if index else "a new user"
            title = f"Places for {whom}" if index or newer else "Popular places"
            seen = histories.visits.place[histories.rows()[1]]
            write_map(map_file, table, self._places, title=title, visited=seen, area=wish.area)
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
        wish = self._wish(top, near, radius_km, category, at, new_only)
        if users is None:
            indices = np.arange(1, len(self._visitors.ids))
        else:
            listed = users if pd.api.types.is_list_like(users) else [users]
            indices = np.array([self._visitors.find(user) for user in listed], dtype=np.int64)
        histories = whole_histories(self._visitors.visits, indices)
        with _collector_paused():
            return self._ranker.for_histories(
                histories, wish, [], reasons=_REASONS.parse(reasons), name_users=True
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
        wish, index = self._wish(top, near, radius_km, category), self._places.find(place)
        table = self._ranker.similar_to(index, wish)
        if map_file is not None:
            if self._places.is_private[index]:
                raise UserError(f"{place!r} is a private place, so no map shows it.")
            title = f"Places like {self._places.label(index)}"
            write_map(
                map_file,
                table,
                self._places,
                title=title,
                visited=np.array([index]),
                area=wish.area,
                visited_heading="Compared with",
            )
        return table

    def _wish(
        self,
        top: Any,
        near: Near,
        radius_km: Any,
        category: Categories,
        at: Any = None,
        new_only: Any = False,
        user: int = 0,
    ) -> Wish:
        if at is not None and self.result.protocol["query_time"] != "target":
            raise UserError(
                f"This {self.result.model} was trained with query_time=last: it was never told "
                "when a visit happens, so it cannot use at. Leave that out, or train Locus or "
                "STELLAR with --task=next --query_time=target."
            )
        area = self._places.area(near, radius_km, user)
        return Wish(
            top=min(_TOP.parse(top), len(self._places.catalogue)),
            area=area,
            allowed=self._places.allowed(area, category),
            at=None if at is None else self._visitors.clock.read(at),
            new_only=_NEW_ONLY.parse(new_only) or self.result.task == "discover",
        )
