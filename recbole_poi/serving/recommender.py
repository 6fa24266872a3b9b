"""A run folder behind one object that takes and returns the data's own ids."""

import gc
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from recbole_poi.data import columns as col
from recbole_poi.data.cases import whole_histories
from recbole_poi.data.geo import distance_km
from recbole_poi.data.ranking import top_places
from recbole_poi.data.visits import Histories
from recbole_poi.errors import UserError
from recbole_poi.experiment.run_folder import RESULT, SavedRun, read_run
from recbole_poi.host.scoring import case_batches, score_places
from recbole_poi.serving.abilities import Abilities
from recbole_poi.serving.likeness import Likeness
from recbole_poi.serving.map_page import write_map
from recbole_poi.serving.places import Area, Places, list_column, text_column
from recbole_poi.serving.visitors import Visit, Visitors
from recbole_poi.settings import Setting

logger = logging.getLogger(__name__)

POPULAR = "popular"
_TOP = Setting("top", 10, "int", "[1, inf)", "It is how many places to return.")
_NEW_ONLY, _REASONS = (Setting(name, False, "bool") for name in ("new_only", "reasons"))
# Larger batches get fresh pages from the system each time, which costs as much as filling them.
_MOST_SCORES_AT_ONCE = 1_500_000
_FOR_NEW_USERS = {"discover": "Locus, CARec or EASE", "next": "Locus or GRU"}

Near = str | Sequence[float] | None
Categories = str | Iterable[str] | None
File = str | os.PathLike[str]


@dataclass(frozen=True)
class _Wish:
    """A call's options, checked. `allowed` marks the places that pass the filters."""

    top: int
    area: Area | None
    allowed: np.ndarray
    at: datetime | None
    new_only: bool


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
        self.result, self._run = run.result, run
        config = run.dataset.config
        config["eval_batch_size"] = min(config["eval_batch_size"], _MOST_SCORES_AT_ONCE)
        self._places = Places(run.data.training.places)
        timezone = run.result.manifest.get("options", {}).get("timezone")
        self._visitors = Visitors(run.data, self._places, timezone)
        self._abilities, self._likeness = Abilities(run), Likeness(run)
        self._reads_history = run.dataset.traits.reads_history
        self._checkins = np.bincount(run.data.visits.place, minlength=run.dataset.item_num)
        self._trained = np.diff(run.data.training.counts.indptr) > 0
        self._logged: set[str] = set()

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
        wish = self._wish(top, near, radius_km, category, at, new_only)
        if newer and not index and not self.serves_new_users:
            raise UserError(
                f"{self.result.model} cannot serve a new user: it learns a vector for each known "
                f"one. Train {_FOR_NEW_USERS[self.result.task]}, or give no visits to get popular "
                "places."
            )
        histories = self._visitors.history(index, newer, wish.at)
        notes = self._notes_on_visits(newer)
        table = self._answer(histories, wish, notes, extended=bool(newer), reasons=True)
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
            return self._answer(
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
        scores, source = self._likeness.scores(index)
        scores[~wish.allowed] = -np.inf
        best = np.trim_zeros(top_places(scores[None], wish.top)[0])
        origin = wish.area.centre if wish.area else self._places.coordinates[index]
        columns = self._columns(np.arange(len(best)), best, origin, scores[best])
        columns["reasons"] = list_column([[] for _ in best])
        columns["source"] = text_column(pa.array([source]), np.zeros_like(best))
        table = self._table(columns, wish, [])
        if map_file is not None:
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
    ) -> _Wish:
        if at is not None and self.result.protocol["query_time"] != "target":
            raise UserError(
                f"This {self.result.model} was trained with query_time=last: it was never told "
                "when a visit happens, so it cannot use at. Leave that out, or train Locus or "
                "STELLAR with --task=next --query_time=target."
            )
        area = self._places.area(near, radius_km)
        return _Wish(
            top=min(_TOP.parse(top), len(self._checkins)),
            area=area,
            allowed=self._places.allowed(area, category),
            at=None if at is None else self._visitors.clock.read(at),
            new_only=_NEW_ONLY.parse(new_only) or self.result.task == "discover",
        )

    def _notes_on_visits(self, newer: list[Visit]) -> list[str]:
        model, dated = self.result.model, self._visitors.visits.time is not None
        if not newer:
            return []
        if not (self._reads_history or self.serves_new_users):
            return [f"{model} scores from the user's id, so newer visits change no score."]
        if newer[0][1] and not dated:
            return ["The training data has no times, so the visits' times only order them."]
        if not newer[0][1] and dated and self._reads_history:
            return ["The visits have no times, so they are taken in order, at the usual pace."]
        return []

    def _answer(
        self,
        histories: Histories,
        wish: _Wish,
        notes: list[str],
        *,
        reasons: bool,
        extended: bool = False,
        name_users: bool = False,
    ) -> pd.DataFrame:
        """Rank for each history. `extended` says that they hold visits from the caller."""
        users, popular = histories.user, histories.start == histories.stop
        untrained = ~self._trained[users]
        if not self._reads_history and (extended or untrained.any()):
            # What such a model learned of a user is missing, or older than the history.
            if self.serves_new_users:
                histories = replace(histories, user=np.where(untrained | extended, 0, users))
            else:
                popular = popular | untrained
        if popular.any():
            notes = [*notes, "Where the model knows nothing of a user, popular places are given."]
        if self.result.protocol["query_time"] == "target" and not popular.all():
            histories = self._visitors.asked_at(histories, wish.at)
            notes = notes + self._notes_on_time(wish.at)

        best = np.zeros((len(histories), wish.top), dtype=np.int64)
        scores, why = np.zeros(best.shape), []
        for batch in case_batches(self._run.dataset, len(histories)):
            some = histories.take(batch)
            every = self._scores(some, popular[batch], wish)
            best[batch] = top_places(every, wish.top)
            scores[batch] = np.take_along_axis(every, best[batch], axis=1)
            why += self._reasons(some, popular[batch], best[batch]) if reasons else []

        case, position = best.nonzero()
        origin = wish.area.centre if wish.area else self._last_positions(histories, extended)[case]
        columns = {col.USER: text_column(self._user_ids, users[case])} if name_users else {}
        columns |= self._columns(position, best[case, position], origin, scores[case, position])
        columns["reasons"] = list_column(why if reasons else [[] for _ in range(len(case))])
        sources = pa.array([self.result.model, POPULAR])
        columns["source"] = text_column(sources, popular[case].astype(np.int8))
        return self._table(columns, wish, notes)

    def _notes_on_time(self, at: datetime | None) -> list[str]:
        if at and not self._abilities.reads_query_time:
            return [f"{self.result.model} does not read the time of the visit: at changes nothing."]
        if not at and self._abilities.reads_query_time:
            return ["With no at, the visit is taken to follow the last one after the usual gap."]
        return []

    def _scores(self, histories: Histories, popular: np.ndarray, wish: _Wish) -> np.ndarray:
        if popular.all():
            scores = np.empty((len(histories), len(self._checkins)))
        else:
            scores = score_places(self._run.model, self._run.dataset, histories)
        scores[popular, 0], scores[popular, 1:] = -np.inf, self._checkins[1:]
        if wish.new_only:
            case, rows = histories.rows()
            scores[case, histories.visits.place[rows]] = -np.inf
        if not wish.allowed.all():
            scores += np.where(wish.allowed, 0, -np.inf).astype(scores.dtype)
        return scores

    @torch.no_grad()
    def _reasons(
        self, histories: Histories, popular: np.ndarray, best: np.ndarray
    ) -> list[list[str]]:
        """Return the reasons for each real place of `best`, row by row."""
        explain = getattr(self._run.model, "explain", None)
        given = explain(histories, best) if explain and best.any() and not popular.all() else None
        reasons = []
        for case, position in np.argwhere(best).tolist():
            if popular[case]:
                count = self._checkins[best[case, position]]
                reasons.append(
                    [f"Popular, not personal: {count:,} check-in{'s' * int(count != 1)}."]
                )
            else:
                reasons.append(list(given[case][position]) if given else [])
        return reasons

    def _last_positions(self, histories: Histories, extended: bool) -> np.ndarray:
        """Return where each history ends; NaN if it is empty, or if its order means nothing."""
        ordered = extended or histories.visits.time is not None
        known = ordered & (histories.stop > histories.start)
        return self._places.coordinates[histories.visits.place[histories.stop - 1] * known]

    def _columns(
        self, positions: np.ndarray, places: np.ndarray, origin: np.ndarray, scores: np.ndarray
    ) -> dict[str, Any]:
        return {
            "rank": positions + 1,
            **self._places.describe(places),
            "distance_km": distance_km(origin, self._places.coordinates[places]),
            "score": scores.astype(np.float64),
        }

    def _table(self, columns: dict[str, Any], wish: _Wish, notes: list[str]) -> pd.DataFrame:
        if wish.area and wish.area.radius_km is None:
            notes = [*notes, "near without radius_km measures distances, and leaves no place out."]
        for note in notes:
            if note not in self._logged:
                self._logged.add(note)
                logger.warning("%s", note)
        table = pd.DataFrame(columns, copy=False)
        table.attrs["notes"] = notes
        return table

    @cached_property
    def _user_ids(self) -> pa.Array:
        return pa.array(self._visitors.ids)
