"""An answer by index, and its two forms under the data's own ids: a table, and JSON values."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from recbole_poi.data import columns as col
from recbole_poi.data.catalogue import Catalogue
from recbole_poi.host.reasons import Sentence


@dataclass(frozen=True)
class Answer:
    """Each array has a value for each recommended place. `reasons` is None if none was sought."""

    users: np.ndarray | None
    ranks: np.ndarray
    places: np.ndarray
    distances_km: np.ndarray
    scores: np.ndarray
    reasons: list[list[str]] | None
    sources: np.ndarray
    notes: list[str]

    def of_user(self, user: int) -> Answer:
        """Return one user's part of an answer to several."""
        rows = np.flatnonzero(self.users == user)
        return Answer(
            users=None,
            ranks=self.ranks[rows],
            places=self.places[rows],
            distances_km=self.distances_km[rows],
            scores=self.scores[rows],
            reasons=self.reasons and [self.reasons[row] for row in rows],
            sources=self.sources[rows],
            notes=self.notes,
        )


class AnswerWriter:
    """Describes answers with one run's users and places."""

    def __init__(self, catalogue: Catalogue, user_ids: list[str]) -> None:
        self._catalogue, self._user_ids = catalogue, user_ids

    def table(self, answer: Answer) -> pd.DataFrame:
        """Return a row for each place, with the notes in `attrs`."""
        columns = self._columns(answer)
        for name, values in columns.items():
            if isinstance(values, pa.Array):
                columns[name] = values.to_pandas().array
            elif isinstance(values, list):  # NumPy would stack lists of one length.
                columns[name] = np.fromiter(values, dtype=object, count=len(values))
        table = pd.DataFrame(columns, copy=False)
        table.attrs["notes"] = answer.notes
        return table

    def records(self, answer: Answer) -> list[dict[str, Any]]:
        """Return the same rows as JSON values, with None for a missing number."""
        columns = self._columns(answer)
        lists = [
            values if isinstance(values, list) else values.tolist() for values in columns.values()
        ]
        return [
            {
                name: None if isinstance(v, float) and not math.isfinite(v) else v
                for name, v in zip(columns, row, strict=True)
            }
            for row in zip(*lists, strict=True)
        ]

    def _columns(self, answer: Answer) -> dict[str, Any]:
        catalogue, places = self._catalogue, answer.places
        ids, names, users = self._texts
        reasons = answer.reasons or [[] for _ in places]
        columns = {} if answer.users is None else {col.USER: users.take(answer.users)}
        return columns | {
            "rank": answer.ranks,
            col.PLACE: ids.take(places),
            col.NAME: names.take(places),
            col.CATEGORIES: [catalogue.categories[at].copy() for at in places.tolist()],
            col.LATITUDE: catalogue.coordinates[places, 0],
            col.LONGITUDE: catalogue.coordinates[places, 1],
            "distance_km": answer.distances_km,
            "score": answer.scores.astype(np.float64),
            "reasons": [list(map(str, own)) for own in reasons],
            "source": pa.array(answer.sources, pa.string()),
            **{name: values.take(places) for name, values in self._own_columns.items()},
            "reason_data": [list(map(self._facts, own)) for own in reasons],
        }

    def _facts(self, reason: str) -> dict[str, Any]:
        facts = reason if isinstance(reason, Sentence) else Sentence(reason, words=reason)
        place = None if facts.place is None else self._catalogue.ids[facts.place]
        return {"kind": facts.kind, "place": place, "figure": facts.figure, "words": facts.words}

    @cached_property
    def _own_columns(self) -> dict[str, Any]:
        return {name: values.array for name, values in self._catalogue.columns.items()}

    @cached_property
    def _texts(self) -> list[pa.Array]:
        lists = self._catalogue.ids, self._catalogue.names, self._user_ids
        return [pa.array(texts) for texts in lists]
