"""`category`: how a candidate's categories resemble those of the user's places."""

import numpy as np

from recbole_poi.data.cache import Arrays
from recbole_poi.host.reasons import Sentence
from recbole_poi.models.locus.context import UserContext
from recbole_poi.models.locus.features.similarity import SimilarityGroup, most_similar
from recbole_poi.text.encoder import fit_encoder


class CategorySimilarity(SimilarityGroup):
    """Compares categories. With this group, the ranker also learns a vector for each category."""

    name = "category"

    def available(self) -> bool:
        return self.city.data.has("categories")

    def fits_on_rows(self) -> bool:
        return False

    def fit(self, users: np.ndarray) -> Arrays:
        places = self.city.data.places
        return fit_encoder(places.category_matrix, np.array(places.category_names))

    @staticmethod
    def explain(user: UserContext, place: int) -> str | None:
        vectors = user.tables["category"]["vectors"]
        similar = most_similar(vectors, place, user.comparable_places(place))
        if similar is None:
            return None
        categories = user.city.data.places.categories
        shared = [name for name in categories[place] if name in categories[similar]]
        if not shared:
            return None
        text = f"{shared[-1]}, like {user.name(similar)}."
        return Sentence(text, "same_category", place=similar, words=shared[-1])
