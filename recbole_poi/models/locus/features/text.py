"""`text`: how a candidate's words resemble those of the user's places."""

from functools import cached_property

import numpy as np

from recbole_poi.data import columns as col
from recbole_poi.data.cache import Arrays
from recbole_poi.data.privacy import MIN_PEOPLE
from recbole_poi.models.locus.context import UserContext
from recbole_poi.models.locus.features.similarity import SimilarityGroup, most_similar
from recbole_poi.ops.indexing import count_matrix
from recbole_poi.text.documents import Documents, documents
from recbole_poi.text.encoder import fit_encoder


class TextSimilarity(SimilarityGroup):
    """Compares each place's name, categories, tags and training reviews."""

    name = "text"

    def available(self) -> bool:
        data = self.city.data
        return data.text is not None or any(data.places.names) or col.TAGS in data.places.table

    @cached_property
    def _documents(self) -> Documents:
        return documents(self.city.data)

    def fits_on_rows(self) -> bool:
        return self.city.data.has_text

    def fit(self, users: np.ndarray) -> Arrays:
        data = self.city.data
        rows = np.flatnonzero(users[data.visits.user])
        shape = self.city.n_places, len(data.visits)
        written = count_matrix(data.visits.place[rows], rows, shape) @ self._documents.rows
        encoder = fit_encoder(written + self._documents.descriptions, self._documents.words)
        return encoder | {"n_writers": data.count_writers()}

    @staticmethod
    def explain(user: UserContext, place: int) -> str | None:
        tables = user.tables["text"]
        places = np.r_[place, user.comparable_places(place)]
        writers = tables["n_writers"][places]
        other_writers = writers - np.isin(places, user.visits.place)
        is_safe = (writers == 0) | (other_writers >= MIN_PEOPLE)
        if not is_safe[0]:
            return None
        similar = most_similar(tables["vectors"], place, places[is_safe][1:])
        return f"It is described in words like those for {user.name(similar)}." if similar else None
