"""`ratings`: how the user rated places of a candidate's kind."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch

from recbole_poi.jit import jit
from recbole_poi.models.locus.features.base import FeatureGroup, FeatureInputs
from recbole_poi.models.locus.queries import QueryBatch
from recbole_poi.ops.indexing import unit_rows

_MAX_ROWS = 200
_PRIOR_PLACES = 2  # A mean is shrunk as if so many more places had the middle rating.
_MILD_DISLIKE = 0.25  # One poor rating says little of a whole kind.
_DISLIKE_PENALTY = 8.0  # In log-odds.


class OwnRatings(FeatureGroup):
    """How far the user's mean rating of like places, from -1 to 1, is below a mild dislike."""

    name = "ratings"
    columns = ("disliked_kind",)

    def available(self) -> bool:
        return self.city.data.known_rating is not None and self.city.data.has("categories")

    @cached_property
    def _kinds(self) -> sp.csr_array:
        categories = self.city.data.places.category_matrix
        rarity = np.log(categories.shape[0] / np.maximum(categories.sum(axis=0), 1))
        return unit_rows(sp.csr_array(categories * rarity))

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        lowest, neutral = self.city.data.rating_scale[0], self.city.data.neutral_rating
        liking = ((inputs.queries.rating - neutral) / ((neutral - lowest) or 1)).clip(-1, 1)
        kinds = self._kinds
        rows = kinds.indptr, kinds.indices, kinds.data, kinds.shape[1]
        means = _mean_liking(inputs.queries, candidates, np.nan_to_num(liking), *rows)
        return np.maximum(-means - _MILD_DISLIKE, 0)[:, :, None]

    def penalty(self, features: torch.Tensor) -> torch.Tensor:
        """People go back to kinds that they rate low, so visits alone would not teach this."""
        return _DISLIKE_PENALTY * features[:, :, 0]


@jit
def _mean_liking(
    queries: QueryBatch,
    candidates: np.ndarray,
    liking: np.ndarray,
    indptr: np.ndarray,
    kinds: np.ndarray,
    weights: np.ndarray,
    n_kinds: int,
) -> np.ndarray:
    means = np.zeros(candidates.shape, dtype=np.float32)
    for query in range(len(candidates)):
        liked, visited = np.zeros((2, n_kinds))
        stop = queries.stop[query]
        for row in range(max(queries.start[query], stop - _MAX_ROWS), stop):
            for cell in range(indptr[queries.place[row]], indptr[queries.place[row] + 1]):
                liked[kinds[cell]] += weights[cell] * liking[row]
                visited[kinds[cell]] += weights[cell]
        for slot, place in enumerate(candidates[query]):
            total = count = 0.0
            for cell in range(indptr[place], indptr[place + 1]):
                total += weights[cell] * liked[kinds[cell]]
                count += weights[cell] * visited[kinds[cell]]
            means[query, slot] = total / (count + _PRIOR_PLACES)
    return means
