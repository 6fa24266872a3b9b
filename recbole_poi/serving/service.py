"""The parts that answer requests for one run. `Recommender` and the server are its two faces."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from recbole_poi.artifacts.run_folder import TrainedRun
from recbole_poi.config.request_options import REQUEST
from recbole_poi.data.cases import whole_histories
from recbole_poi.errors import RequestError
from recbole_poi.serving.answer import Answer, AnswerWriter
from recbole_poi.serving.clock import timezone_of
from recbole_poi.serving.places import Area, PlaceLookup
from recbole_poi.serving.probes import Probes
from recbole_poi.serving.ranker import Ranker
from recbole_poi.serving.request import Request, RequestReader, skipped_note
from recbole_poi.serving.users import UserStore, Visit, as_table_if_records

_FOR_NEW_USERS = {"discover": "Locus, CARec or EASE", "next": "Locus or GRU"}


class Service:
    """Reads a request, ranks for it, and can write the answer. It keeps nothing of a request."""

    def __init__(self, run: TrainedRun) -> None:
        self.run = run
        self.places = PlaceLookup(run.data)
        self.users = UserStore(run.data, self.places, timezone_of(run.result.manifest))
        self.probes = Probes(run)
        self.ranker = Ranker(run, self.places, self.users, self.probes)
        self.requests = RequestReader(run, self.places, self.users.clock)
        self.writer = AnswerWriter(self.places.catalogue, self.users.ids)

    def for_one(
        self, user: Any = None, visited: Any = None, **options: Any
    ) -> tuple[Answer, np.ndarray, Area | None]:
        """Return one person's answer, the places of their history, and the area asked about."""
        skip_unknown = REQUEST.parse("skip_unknown", options.get("skip_unknown", False))
        is_new = user is None or (skip_unknown and user not in self.users)
        index = 0 if is_new else self.users.find(user)
        visited = as_table_if_records(visited)
        # First, so that its `now` is not after at's.
        newer, unknown = self.users.read_visits(visited, skip_unknown=skip_unknown)
        request = self.requests.read(options, user=index)
        if index or newer or self.users.visits.time is None:
            self.check_time(request)
        notes = self.users.notes_on_columns(visited, reads_ratings=self.run.model.reads_ratings)
        notes += skipped_note("places", unknown)
        if is_new and user is not None:
            notes.append("That user is unknown, and is taken to be new.")
        newer = self._usable_visits(index, newer, request, notes, or_popular=skip_unknown)

        histories = self.users.history(index, newer, request.at)
        notes += self.ranker.notes_on_visits(newer)
        answer = self.ranker.for_histories(
            histories, request, notes, extended=bool(newer), reasons=True
        )
        return answer, histories.visits.place[histories.rows()[1]], request.area

    def can_join_others(self, user: Any, options: dict[str, Any]) -> bool:
        """Return whether `for_each` can take a request: its checks and notes hold for any user."""
        is_general = all(options.get(name) is None for name in ("visited", "near", "at"))
        is_known = user is not None and user in self.users
        return is_general and is_known and bool(self.ranker.was_trained[self.users.find(user)])

    def for_each(self, users: Sequence[Any], options: dict[str, Any]) -> list[Answer]:
        """Return the answers of `for_one` to several known users who ask the same."""
        indices = [self.users.find(user) for user in users]
        histories = whole_histories(self.users.visits, np.unique(indices))
        request = self.requests.read(options)
        answer = self.ranker.for_histories(histories, request, [], reasons=True, name_users=True)
        return [answer.of_user(index) for index in indices]

    def _usable_visits(
        self, user: int, newer: list[Visit], request: Request, notes: list[str], *, or_popular: bool
    ) -> list[Visit]:
        """Leave out the visits that would disclose someone else's, adding to the notes."""
        if hidden := {v.place for v in newer if self.places.is_hidden_from(user, v.place)}:
            newer = [visit for visit in newer if visit.place not in hidden]
            notes.append("Visits to other people's private places are left out.")
        if newer and not (user or or_popular or self.probes.serves_new_users):
            result = self.run.result
            raise RequestError(
                f"{result.model} cannot serve a new user: it learns a vector for each known one. "
                f"Train {_FOR_NEW_USERS[result.task]}, or give no visits to get popular places."
            )
        rare = [v.place for v in newer if self.places.identifies_others(user, v.place)]
        if rare and self.run.model.reveals_visitors:
            newer = [visit for visit in newer if visit.place not in rare]
            notes.append("Visits to places with a single visitor change no score.")
            if request.new_only:
                request.allowed = (
                    self.places.is_open.copy() if request.allowed is None else request.allowed
                )
                request.allowed[rare] = False
        return newer

    def check_time(self, request: Request) -> None:
        if request.at is not None and self.run.result.protocol["query_time"] != "target":
            raise RequestError(
                f"This {self.run.result.model} was trained with query_time=last: it was never told "
                "when a visit happens, so it cannot use at. Leave that out, or train Locus or "
                "STELLAR with --task=next --query_time=target."
            )
