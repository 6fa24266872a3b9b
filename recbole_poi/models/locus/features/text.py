"""`text`: how a candidate's words resemble those of the user's places."""

from functools import cached_property

import numpy as np

from recbole_poi.data import columns as col
from recbole_poi.data.cache import Arrays
from recbole_poi.data.changes import Changes, carried
from recbole_poi.data.privacy import MIN_PEOPLE
from recbole_poi.errors import ModelError
from recbole_poi.host.reasons import Sentence
from recbole_poi.models.locus.city import City
from recbole_poi.models.locus.context import UserContext
from recbole_poi.models.locus.features.similarity import SimilarityGroup, most_similar
from recbole_poi.ops.indexing import count_matrix
from recbole_poi.text.documents import Documents, documents
from recbole_poi.text.encoder import encode, fit_encoder
from recbole_poi.text.tokens import tokenize


class TextSimilarity(SimilarityGroup):
    """Compares each place's name, categories, tags and training reviews."""

    name = "text"

    def __init__(self, city: City) -> None:
        super().__init__(city)
        self.from_visits = city.data.text is not None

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

    def update(self, earlier: Arrays, changes: Changes) -> Arrays:
        """Keep the reviews' vectors. A place goes by its description if it has too few of them."""
        n_writers = carried(earlier["n_writers"], changes.old_place)
        if not n_writers.any():
            return super().update(earlier, changes)
        n_writers = np.maximum(n_writers - changes.lost_visitors, 0)
        is_exposed = (changes.lost_visitors > 0) & (n_writers < MIN_PEOPLE)
        anew = np.flatnonzero(is_exposed | (changes.is_redescribed & (n_writers == 0)))
        vectors = carried(earlier["vectors"], changes.old_place)
        if len(anew):
            if "basis" not in earlier:
                raise ModelError(
                    "This run folder is from 0.1.0, and cannot turn a description into a vector. "
                    "Adding places and forgetting users needs training."
                )
            descriptions = self.city.data.places.descriptions
            vectors[anew] = encode([tokenize(descriptions[place]) for place in anew], earlier)
            n_writers[anew] = 0
        return earlier | {"vectors": vectors, "n_writers": n_writers}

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
        if not similar:
            return None
        text = f"It is described in words like those for {user.name(similar)}."
        return Sentence(text, "similar_words", place=similar)
