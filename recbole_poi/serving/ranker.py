"""Ranking places for requests that are checked already, and the table of each answer."""

import logging
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from recbole_poi.artifacts.run_folder import TrainedRun
from recbole_poi.config.run_settings import NEXT
from recbole_poi.data import columns as col
from recbole_poi.data.geo import distance_km
from recbole_poi.data.privacy import MIN_PEOPLE
from recbole_poi.data.visits import Histories
from recbole_poi.evaluation.scoring import case_batches, score_places
from recbole_poi.ops.topk import top_places
from recbole_poi.serving.places import Area, PlaceLookup, list_column, text_column
from recbole_poi.serving.probes import Probes
from recbole_poi.serving.similarity import PlaceSimilarity
from recbole_poi.serving.users import UserStore, Visit

logger = logging.getLogger(__name__)

POPULAR = "popular"


@dataclass(frozen=True)
class Request:
    """A call's options, checked. `allowed` marks the places that pass the filters."""

    top: int
    area: Area | None
    allowed: np.ndarray
    at: datetime | None
    new_only: bool


class Ranker:
    """Turns checked requests into answers. It logs each note on an answer once."""

    def __init__(
        self, run: TrainedRun, places: PlaceLookup, users: UserStore, probes: Probes
    ) -> None:
        self._run, self._places, self._users = run, places, users
        self._probes, self._similarity = probes, PlaceSimilarity(run, places)
        self._reads_history = run.model.reads_history
        self._private = np.flatnonzero(places.is_private)
        self._popularity = np.where(places.n_visitors >= MIN_PEOPLE, places.n_visitors, 0)
        self._trained = np.diff(run.data.training.counts.indptr) > 0
        self._logged: set[str] = set()

    def notes_on_visits(self, newer: list[Visit]) -> list[str]:
        """Return what a caller should know about how their visits are read."""
        model, dated = self._run.result.model, self._users.visits.time is not None
        if not newer:
            return []
        if not (self._reads_history or self._probes.serves_new_users):
            return [f"{model} scores from the user's id, so newer visits change no score."]
        if newer[0].time and not dated:
            return ["The training data has no times, so the visits' times only order them."]
        if not newer[0].time and dated and self._reads_history:
            return ["The visits have no times, so they are taken in order, at the usual pace."]
        return []

    def for_histories(
        self,
        histories: Histories,
        request: Request,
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
            if self._probes.serves_new_users:
                histories = replace(histories, user=np.where(untrained | extended, 0, users))
            else:
                popular = popular | untrained
        if popular.any():
            notes = [*notes, "Where the model knows nothing of a user, popular places are given."]
        if self._run.result.protocol["query_time"] == "target" and not popular.all():
            histories = self._users.asked_at(histories, request.at)
            notes = notes + self._notes_on_time(request.at)
        elif request.at:
            notes = [*notes, "Popular places are the same at every hour: at changes nothing."]

        best = np.zeros((len(histories), request.top), dtype=np.int64)
        scores, why = np.zeros(best.shape), []
        for batch in case_batches(self._run.dataset, len(histories)):
            some = self._with_filters(histories.take(batch), request)
            every = self._scores(some, popular[batch], request)
            best[batch] = top_places(every, request.top)
            scores[batch] = np.take_along_axis(every, best[batch], axis=1)
            if reasons:
                why += self._reasons(some, popular[batch], best[batch])

        case, position = best.nonzero()
        origin = (
            request.area.centre if request.area else self._last_positions(histories, extended)[case]
        )
        columns = {col.USER: text_column(self._user_ids, users[case])} if name_users else {}
        columns |= self._columns(position, best[case, position], origin, scores[case, position])
        columns["reasons"] = list_column(why if reasons else [[] for _ in range(len(case))])
        sources = pa.array([self._run.result.model, POPULAR])
        columns["source"] = text_column(sources, popular[case].astype(np.int8))
        return self._table(columns, best[case, position], request, notes)

    def similar_to(self, index: int, request: Request) -> pd.DataFrame:
        """Rank the places by their similarity to one."""
        scores, source = self._similarity.scores(index)
        scores[~request.allowed | self._places.is_private] = -np.inf
        notes = []
        if self._places.is_private[index]:
            scores[:] = -np.inf
            notes.append("That place is private, so nothing is compared with it.")
        best = np.trim_zeros(top_places(scores[None], request.top)[0])
        origin = request.area.centre if request.area else self._places.coordinates[index]
        columns = self._columns(np.arange(len(best)), best, origin, scores[best])
        columns["reasons"] = list_column([[] for _ in best])
        columns["source"] = text_column(pa.array([source]), np.zeros_like(best))
        return self._table(columns, best, request, notes)

    def _notes_on_time(self, at: datetime | None) -> list[str]:
        if at and not self._probes.reads_query_time:
            return [
                f"{self._run.result.model} does not read the time of the visit: at changes nothing."
            ]
        if not at and self._probes.reads_query_time:
            return ["With no at, the visit is taken to follow the last one after the usual gap."]
        return []

    def _with_filters(self, histories: Histories, request: Request) -> Histories:
        """Tell the model which places the filters allow, so that it shortlists those."""
        # Under discover a model expects visited places to be left out.
        drops_revisits = request.new_only and self._run.result.task == NEXT
        if request.allowed.all() and not drops_revisits:
            return histories
        allowed = np.tile(request.allowed & ~self._places.is_private, (len(histories), 1))
        case, rows = histories.rows()
        visited = histories.visits.place[rows]
        allowed[case, visited] = False if request.new_only else request.allowed[visited]
        return replace(histories, allowed=allowed)

    def _scores(self, histories: Histories, popular: np.ndarray, request: Request) -> np.ndarray:
        """Return `[histories, places]` scores, minus infinity where a place may not be shown."""
        if popular.all():
            scores = np.empty((len(histories), len(self._popularity)))
        else:
            scores = score_places(self._run.model, self._run.dataset, histories)
        scores[popular, 0], scores[popular, 1:] = -np.inf, self._popularity[1:]
        case, rows = histories.rows()
        visited = case, histories.visits.place[rows]
        of_visited = -np.inf if request.new_only else scores[visited]
        scores[:, self._private] = -np.inf
        scores[visited] = of_visited
        if not request.allowed.all():
            scores += np.where(request.allowed, 0, -np.inf).astype(scores.dtype)
        return scores

    @torch.no_grad()
    def _reasons(
        self, histories: Histories, popular: np.ndarray, best: np.ndarray
    ) -> list[list[str]]:
        """Return the reasons for each real place of `best`, row by row."""
        is_personal = best.any() and not popular.all()
        given = self._run.model.explain(histories, best) if is_personal else None
        reasons = []
        for case, position in np.argwhere(best).tolist():
            if popular[case]:
                reasons.append(self._why_popular(histories.user[case], best[case, position]))
            else:
                reasons.append(list(given[case][position]) if given else [])
        return reasons

    def _why_popular(self, user: int, place: int) -> list[str]:
        people = self._places.n_visitors[place]
        if people - self._places.visitors[place, user] < MIN_PEOPLE:
            return []
        return [f"Popular, not personal: {people:,} people have been here."]

    def _last_positions(self, histories: Histories, extended: bool) -> np.ndarray:
        """Return where each history ends; NaN if it is empty, or if its order means nothing."""
        ordered = extended or histories.visits.time is not None
        known = ordered & (histories.stop > histories.start)
        last_places = np.where(known, histories.visits.place[histories.stop - 1], 0)
        return self._places.coordinates[last_places]

    def _columns(
        self, positions: np.ndarray, places: np.ndarray, origin: np.ndarray, scores: np.ndarray
    ) -> dict[str, Any]:
        return {
            "rank": positions + 1,
            **self._places.describe(places),
            "distance_km": distance_km(origin, self._places.coordinates[places]),
            "score": scores.astype(np.float64),
        }

    def _table(
        self, columns: dict[str, Any], places: np.ndarray, request: Request, notes: list[str]
    ) -> pd.DataFrame:
        if request.area and request.area.radius_km is None:
            notes = [*notes, "near without radius_km measures distances, and leaves no place out."]
        for note in notes:
            if note not in self._logged:
                self._logged.add(note)
                logger.warning("%s", note)
        own = self._places.catalogue.columns
        columns |= {name: own[name].array.take(places) for name in own}
        table = pd.DataFrame(columns, copy=False)
        table.attrs["notes"] = notes
        return table

    @cached_property
    def _user_ids(self) -> pa.Array:
        return pa.array(self._users.ids)
