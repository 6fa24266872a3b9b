"""`taste`: the scores of a weighted matrix factorisation, with the user folded in."""

import numpy as np
import scipy.sparse as sp

from recbole_poi.data.cache import Arrays
from recbole_poi.jit import jit
from recbole_poi.models.locus.features.base import FeatureGroup, FeatureInputs
from recbole_poi.models.locus.features.neighbours import explain_shared_visitors
from recbole_poi.models.locus.queries import N_WEIGHTINGS, QueryBatch, per_weighting
from recbole_poi.ops.als import factorize

_SIZE = 96
_PENALTY = 2.0
_ZERO_WEIGHT = 0.02
_SEED = 0  # Fixed, so that runs with different seeds share the tables.


class LatentFactors(FeatureGroup):
    """Matrix factorisation by alternating least squares."""

    name = "taste"
    from_visits = True
    columns = per_weighting("score")
    explain = staticmethod(explain_shared_visitors)

    def fit(self, users: np.ndarray) -> Arrays:
        """Fit place factors and whiten them, so that folding a user in is a ridge regression."""
        visited = sp.diags_array(users.astype(np.float32)) @ self.city.data.visited
        rng = np.random.default_rng(_SEED)
        fitted = factorize(visited, size=_SIZE, penalty=_PENALTY, rng=rng, zero_weight=_ZERO_WEIGHT)
        strengths, axes = np.linalg.eigh(fitted.places.T @ fitted.places)
        return {"vectors": fitted.places @ axes / np.sqrt(_ZERO_WEIGHT * strengths + _PENALTY)}

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        factors = inputs.tables[self.name]["vectors"]
        return np.arcsinh(30 * _folded_in_scores(inputs.queries, candidates, factors))


@jit
def _folded_in_scores(
    queries: QueryBatch, candidates: np.ndarray, factors: np.ndarray
) -> np.ndarray:
    """Score the candidates under each weighting. A visited place gets 0, having been fitted on."""
    scores = np.zeros((*candidates.shape, N_WEIGHTINGS), dtype=np.float32)
    for query in range(len(candidates)):
        count = int(np.count_nonzero(queries.recent_places[query]))
        recent = queries.recent_places[query, :count]
        weights = queries.weights[query, :count]
        seen = factors[recent]
        gram = seen @ seen.T + np.eye(count, dtype=np.float32)
        user = seen.T @ np.linalg.solve(gram, weights / np.sqrt((weights**2).sum(axis=0)))
        scores[query] = factors[candidates[query]] @ user
        for slot, place in enumerate(candidates[query]):
            if place in recent:
                scores[query, slot] = 0
    return scores
