"""A run folder behind one object that takes and returns the data's own ids."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recbole_poi.artifacts.layout import RESULT
from recbole_poi.artifacts.run_folder import TrainedRun, read_run, save_run
from recbole_poi.config.request_options import REQUEST
from recbole_poi.data.cases import whole_histories
from recbole_poi.errors import RequestError, RunFolderError
from recbole_poi.serving.answer import Answer
from recbole_poi.serving.map_page import write_map
from recbole_poi.serving.request import skipped_note
from recbole_poi.serving.service import Service
from recbole_poi.serving.update import updated

logger = logging.getLogger(__name__)

_MAX_NOTES_LOGGED = 100

Near = str | Sequence[float] | None
Categories = str | Iterable[str] | None
Places = str | int | Iterable[str | int] | None
File = str | os.PathLike[str]


def load(folder: File) -> Recommender:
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


class Recommender:
    """Recommends places from a trained model. `fit` and `load` return one.

    An answer is a DataFrame with a row per place, best first: `rank`, `item_id`, `name`,
    `categories`, `latitude`, `longitude`, `distance_km`, `score`, `reasons`, `source`, the places'
    own columns and `reason_data`. What a
    caller should know about it is in its `attrs["notes"]`, and is logged once.

    Attributes:
        result: What training reported: the model, the task and the metrics.
    """

    def __init__(self, run: TrainedRun) -> None:
        self.result = run.result
        self._run = run
        self._service = Service(run)
        self._places, self._users = self._service.places, self._service.users
        self._logged: set[str] = set()

    @property
    def users(self) -> list[str]:
        """The ids of the known users."""
        return self._users.ids[1:]

    @property
    def counts(self) -> dict[str, int]:
        """How many check-ins, users and open places it knows."""
        sizes = len(self._users.visits), len(self.users), int(self._places.is_open.sum())
        return dict(zip(("check-ins", "users", "open places"), sizes, strict=True))

    @property
    def serves_new_users(self) -> bool:
        """Whether the model can recommend from `visited` alone."""
        return self._service.probes.serves_new_users

    def save(self, folder: File, *, replace: bool = False) -> None:
        """Write a run folder, which `load` reads. It holds every user's check-ins.

        With `replace`, it takes the place of an earlier run folder, all at once.
        """
        save_run(self._run, Path(folder).expanduser(), replace=replace)

    def update(
        self,
        checkins: pd.DataFrame | File | None = None,
        places: pd.DataFrame | File | None = None,
        *,
        close: Places = None,
        forget: Iterable[str | int] | str | None = None,
        **options: Any,
    ) -> Recommender:
        """Return a recommender that knows of some changes, without training the network again.

        Args:
            checkins: New check-ins, as a table or a file of the kind that the data came from.
            places: New or changed places, likewise. Listing a closed place opens it again.
            close: Places that are no longer to be recommended. Visits to them still count.
            forget: Users to remove, with all their check-ins.
            **options: Those of `convert table` that say how to read a table, such as `encoding`.

        Raises:
            UserError: The changes cannot be read, or this model needs training to take them.
        """
        return Recommender(updated(self._run, checkins, places, close, forget, options))

    def recommend(
        self,
        user: str | int | None = None,
        visited: Any = None,
        *,
        top: int = 10,
        near: Near = None,
        radius_km: float | None = None,
        category: Categories = None,
        exclude: Places = None,
        candidates: Places = None,
        where: Mapping[str, Any] | None = None,
        words: str | None = None,
        per_name: int | None = None,
        at: Any = None,
        new_only: bool = False,
        skip_unknown: bool = False,
        map_file: File | None = None,
    ) -> pd.DataFrame:
        """Recommend places to one person. With no user and no visit, return popular places.

        Args:
            user: A known user's id. All their check-ins count, held-out ones included.
            visited: A new user's visits, or a known user's newer ones: places by id or name,
                oldest first; (place, time) pairs; or a table with `item_id`, and perhaps
                `timestamp` and `rating`.
            top: The most places to return.
            near: A latitude and longitude, or a place. The places nearest to it are ranked.
            radius_km: Rank the places this close to `near` instead.
            category: Keep places with this category, or with any of several.
            exclude: Leave out these places.
            candidates: Rank only these places.
            where: Conditions on the places' own columns: a value, a list, or `min` and `max`.
            words: Keep the places that have these words in their names, categories or reviews.
            per_name: The most places with one name.
            at: When the visit will be, for a model trained with `query_time=target`, or for
                popular places.
            new_only: Leave out visited places. The `discover` task always does.
            skip_unknown: Take an unknown user for a new one, and pass over unknown places.
            map_file: Also write the history and the answer as a map, to this `.html` file.

        Returns:
            A row per place, best first.

        Raises:
            UserError: Something is unknown or ambiguous, or the model cannot do what is asked.
        """
        answer, seen, area = self._service.for_one(**_options(locals()))
        table = self._table(answer)
        if map_file is not None:
            whom = f"user {user}" if user in self._users else "a new user"
            title = f"Places for {whom}" if len(seen) else "Popular places"
            write_map(map_file, table, self._places, title=title, visited=seen, area=area)
        return table

    def recommend_many(
        self,
        users: Iterable[str | int] | None = None,
        *,
        top: int = 10,
        near: Near = None,
        radius_km: float | None = None,
        category: Categories = None,
        exclude: Places = None,
        candidates: Places = None,
        where: Mapping[str, Any] | None = None,
        words: str | None = None,
        per_name: int | None = None,
        at: Any = None,
        new_only: bool = False,
        skip_unknown: bool = False,
        reasons: bool = False,
    ) -> pd.DataFrame:
        """Recommend to many known users at once, by default to all.

        The options and the rows are those of `recommend`, with `user_id` first. Reasons can cost
        more than the ranking, so they are empty unless `reasons` is set. With `skip_unknown`, the
        ids that were passed over are in `attrs["unknown_users"]`.
        """
        request = self._service.requests.read(_options(locals()))
        self._service.check_time(request)
        unknown: list[Any] = []
        if users is None:
            indices = np.arange(1, len(self._users.ids))
        else:
            listed: Any = list(users) if pd.api.types.is_list_like(users) else [users]
            if REQUEST.parse("skip_unknown", skip_unknown):
                unknown = [user for user in listed if user not in self._users]
                listed = [user for user in listed if user in self._users]
            indices = np.array([self._users.find(user) for user in listed], dtype=np.int64)
        answer = self._service.ranker.for_histories(
            whole_histories(self._users.visits, indices),
            request,
            skipped_note("users", unknown),
            reasons=REQUEST.parse("reasons", reasons),
            name_users=True,
        )
        table = self._table(answer)
        if unknown:
            table.attrs["unknown_users"] = unknown
        return table

    def similar(
        self,
        place: str | int,
        *,
        top: int = 10,
        near: Near = None,
        radius_km: float | None = None,
        category: Categories = None,
        exclude: Places = None,
        candidates: Places = None,
        where: Mapping[str, Any] | None = None,
        words: str | None = None,
        per_name: int | None = 1,
        skip_unknown: bool = False,
        map_file: File | None = None,
    ) -> pd.DataFrame:
        """List the places most like one, given by id or name. The rest is as in `recommend`.

        A chain takes one row, unless `per_name` says otherwise.
        """
        request = self._service.requests.read(_options(locals()), favour_near=False)
        index = self._places.find(place)
        table = self._table(self._service.ranker.similar_to(index, request))
        if map_file is not None:
            if self._places.is_private[index]:
                raise RequestError(f"{place!r} is a private place, so no map shows it.")
            write_map(
                map_file,
                table,
                self._places,
                title=f"Places like {self._places.label(index)}",
                visited=np.array([index]),
                area=request.area,
                visited_heading="Compared with",
            )
        return table

    def _table(self, answer: Answer) -> pd.DataFrame:
        for note in answer.notes:
            if note not in self._logged and len(self._logged) < _MAX_NOTES_LOGGED:
                self._logged.add(note)
                logger.warning("%s", note)
        return self._service.writer.table(answer)


def _options(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return those of a method's arguments that are options of a request."""
    return {name: value for name, value in arguments.items() if name in REQUEST}
