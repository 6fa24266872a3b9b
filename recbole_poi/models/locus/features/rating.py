"""`opinion`: how well a candidate's visitors like it."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from recbole_poi.data.cache import Arrays
from recbole_poi.data.changes import Changes, carried
from recbole_poi.data.privacy import MIN_PEOPLE
from recbole_poi.host.reasons import Sentence
from recbole_poi.models.locus.context import UserContext
from recbole_poi.models.locus.features.base import FeatureGroup, FeatureInputs
from recbole_poi.text.sentiment import sentiment

_PRIOR_RATERS = 3  # A mean is shrunk as if so many more people had given the average rating.


class MeanRating(FeatureGroup):
    """A place's standardised mean rating or, where the data has none, its mean sentiment."""

    name = "opinion"
    from_visits = True
    columns = ("mean",)

    def available(self) -> bool:
        data = self.city.data
        return any(column is not None for column in (data.rating, data.sentiment, data.text))

    @cached_property
    def _opinions(self) -> sp.coo_array:
        """Each user's opinion of each place that they gave one of."""
        data = self.city.data
        if (ratings := data.known_rating) is not None:
            return data.pair_means(ratings).tocoo()
        found = sentiment(data)
        return found.levels.tocoo() if found else sp.coo_array(data.shape)

    def fit(self, users: np.ndarray) -> Arrays:
        counted = users[self._opinions.row]
        places = self._opinions.col[counted]
        levels = self._opinions.data[counted]
        n_raters = np.bincount(places, minlength=self.city.n_places)
        means = np.zeros(self.city.n_places, dtype=np.float32)
        median = 0.0
        if len(levels):
            standardised = (levels - levels.mean()) / (levels.std() or 1)
            means[:] = np.bincount(places, standardised, len(means)) / (n_raters + _PRIOR_RATERS)
            median = float(np.median(means[n_raters > 0]))
        return {"means": means, "n_raters": n_raters, "median": np.array(median)}

    def update(self, earlier: Arrays, changes: Changes) -> Arrays:
        """Fit again on ratings. Sentiment from texts is kept where enough people share in it."""
        if self._opinions.nnz:
            return super().update(earlier, changes)
        n_raters = carried(earlier["n_raters"], changes.old_place) - changes.lost_visitors
        is_kept = (changes.lost_visitors == 0) | (n_raters >= MIN_PEOPLE)
        means = carried(earlier["means"], changes.old_place) * is_kept
        return earlier | {"means": means, "n_raters": n_raters * is_kept}

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        return inputs.tables[self.name]["means"][candidates][:, :, None]

    @staticmethod
    def explain(user: UserContext, place: int) -> str | None:
        tables = user.tables["opinion"]
        other_raters = tables["n_raters"][place] - (place in user.visits.place)
        if other_raters < MIN_PEOPLE or tables["means"][place] <= max(tables["median"], 0):
            return None
        return Sentence("Its visitors like it more than most places.", "well_liked")
