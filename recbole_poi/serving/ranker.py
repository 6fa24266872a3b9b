"""Ranking places for requests that are checked already, and the table of each answer."""

from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime

import numpy as np
import torch

from recbole_poi.artifacts.run_folder import TrainedRun
from recbole_poi.data.geo import distance_km
from recbole_poi.data.visits import HOUR, Histories
from recbole_poi.evaluation.scoring import case_batches, score_places, shortlist_places
from recbole_poi.ops.shortlists import Shortlists
from recbole_poi.ops.topk import top_places
from recbole_poi.serving.answer import Answer
from recbole_poi.serving.places import PlaceLookup
from recbole_poi.serving.popular import Popularity
from recbole_poi.serving.probes import Probes
from recbole_poi.serving.request import Request
from recbole_poi.serving.similarity import PlaceSimilarity
from recbole_poi.serving.users import UserStore, Visit

POPULAR = "popular"


class Ranker:
    """Turns checked requests into answers.

    Attributes:
        was_trained: Marks the users who have training rows.
    """

    def __init__(
        self, run: TrainedRun, places: PlaceLookup, users: UserStore, probes: Probes
    ) -> None:
        self._run, self._places, self._users = run, places, users
        self._probes, self._similarity = probes, PlaceSimilarity(run, places)
        self._reads_history = run.model.reads_history
        self._is_public = places.is_public
        self._hidden = np.flatnonzero(~self._is_public)
        self._popularity = Popularity(users.visits, places)
        self.was_trained = np.diff(run.data.training.counts.indptr) > 0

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
    ) -> Answer:
        """Rank for each history. `extended` says that they hold visits from the caller."""
        users, popular = histories.user, histories.start == histories.stop
        untrained = ~self.was_trained[users]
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
        histories = replace(histories, new_only=request.new_only)

        best = np.zeros((len(histories), request.top), dtype=np.int64)
        scores, why = np.zeros(best.shape), []
        dense = request.allowed is not None or popular.any() or not self._run.model.gives_shortlists
        for batch in case_batches(self._run.dataset, len(histories), dense=dense):
            some = self._with_filters(histories.take(batch), request)
            with self._run.model.remembering() if reasons else nullcontext():
                best[batch], scores[batch] = self._best(some, popular[batch], request, dense=dense)
                if reasons:
                    why += self._reasons(some, popular[batch], best[batch], request)
        case, position = best.nonzero()
        origin = (
            request.area.centre if request.area else self._last_positions(histories, extended)[case]
        )
        return Answer(
            users=users[case] if name_users else None,
            ranks=position + 1,
            places=best[case, position],
            distances_km=distance_km(origin, self._places.coordinates[best[case, position]]),
            scores=scores[case, position],
            reasons=why if reasons else None,
            sources=np.where(popular[case], POPULAR, self._run.result.model),
            notes=request.notes + notes,
        )

    def similar_to(self, index: int, request: Request) -> Answer:
        """Rank the places by their similarity to one."""
        scores, source = self._similarity.scores(index)
        scores[self._hidden] = -np.inf
        if request.allowed is not None:
            scores[~request.allowed] = -np.inf
        notes = list(request.notes)
        if self._places.is_private[index]:
            scores[:] = -np.inf
            notes.append("That place is private, so nothing is compared with it.")
        if request.area and request.area.radius_km is None:
            notes.append("near without radius_km measures distances, and leaves no place out.")
        best = np.trim_zeros(self._top(scores[None], request)[0])
        origin = request.area.centre if request.area else self._places.coordinates[index]
        return Answer(
            users=None,
            ranks=np.arange(1, len(best) + 1),
            places=best,
            distances_km=distance_km(origin, self._places.coordinates[best]),
            scores=scores[best],
            reasons=None,
            sources=np.full(len(best), source),
            notes=notes,
        )

    def _best(
        self, histories: Histories, popular: np.ndarray, request: Request, *, dense: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each history's best places that may be shown, padded with 0, and their scores."""
        if not (dense or request.per_name):
            best, scores = self._shortlists(histories, request).top(request.top)
            if best.all():
                return best, scores
        found = []
        for batch in case_batches(self._run.dataset, len(histories)):
            every = self._scores(histories.take(batch), popular[batch], request)
            best = self._top(every, request)
            found.append((best, np.take_along_axis(every, best, axis=1)))
        best, scores = map(np.vstack, zip(*found, strict=True))
        return best, scores

    def _shortlists(self, histories: Histories, request: Request) -> Shortlists:
        """Return the model's shortlists without the places that may not be shown."""
        listed = shortlist_places(self._run.model, self._run.dataset, histories)
        is_own = listed.among(histories.visits.place, histories.start, histories.stop)
        may_return = self._places.is_open[listed.places] & (not request.new_only)
        is_shown = np.where(is_own, may_return, self._is_public[listed.places])
        return replace(listed, places=listed.places * is_shown)

    def _top(self, scores: np.ndarray, request: Request) -> np.ndarray:
        """Take each row's best places, looking further down while `per_name` leaves too few."""
        if not request.per_name:
            return top_places(scores, request.top)
        depth = request.top
        while True:
            depth = min(4 * depth, scores.shape[1])
            ranked = top_places(scores, depth)
            is_kept = self._places.few_per_name(ranked, request.per_name) & (ranked > 0)
            if ((is_kept.sum(axis=1) >= request.top) | (ranked[:, -1] == 0)).all():
                kept_first = np.argsort(~is_kept, axis=1, kind="stable")[:, : request.top]
                return np.take_along_axis(ranked * is_kept, kept_first, axis=1)

    def _hour(self, request: Request) -> int | None:
        clock = self._users.clock
        if request.at is None or self._users.visits.time is None:
            return None
        return clock.seconds(request.at, clock.end_offset)[1] // HOUR % 24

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
        if request.allowed is None:
            return histories
        allowed = np.tile(request.allowed & self._is_public, (len(histories), 1))
        case, rows = histories.rows()
        visited = histories.visits.place[rows]
        allowed[case, visited] = False if request.new_only else request.allowed[visited]
        return replace(
            histories, allowed=request.nearest.among(allowed) if request.nearest else allowed
        )

    def _scores(self, histories: Histories, popular: np.ndarray, request: Request) -> np.ndarray:
        """Return `[histories, places]` scores, minus infinity where a place may not be shown."""
        if popular.all():
            scores = np.empty((len(histories), len(self._is_public)))
        else:
            scores = score_places(self._run.model, self._run.dataset, histories)
        if popular.any():
            scores[popular] = self._popularity.scores(self._hour(request))
        case, rows = histories.rows()
        visited = case, histories.visits.place[rows]
        may_return = self._places.is_open[visited[1]] & (not request.new_only)
        of_visited = np.where(may_return, scores[visited], -np.inf)
        scores[:, self._hidden] = -np.inf
        scores[visited] = of_visited
        if histories.allowed is not None:
            scores[~histories.allowed] = -np.inf
        return scores

    @torch.no_grad()
    def _reasons(
        self, histories: Histories, popular: np.ndarray, best: np.ndarray, request: Request
    ) -> list[list[str]]:
        """Return the reasons for each real place of `best`, row by row."""
        is_personal = best.any() and not popular.all()
        given = self._run.model.explain(histories, best) if is_personal else None
        reasons = []
        for case, position in np.argwhere(best).tolist():
            if popular[case]:
                user, hour = histories.user[case], self._hour(request)
                reasons.append(self._popularity.reasons(user, best[case, position], hour))
            else:
                reasons.append(list(given[case][position]) if given else [])
        return reasons

    def _last_positions(self, histories: Histories, extended: bool) -> np.ndarray:
        """Return where each history ends; NaN if it is empty, or if its order means nothing."""
        ordered = extended or histories.visits.time is not None
        known = ordered & (histories.stop > histories.start)
        last_places = np.where(known, histories.visits.place[histories.stop - 1], 0)
        return self._places.coordinates[last_places]
