"""`spectrum`: the history, passed through bands of the graph's low frequencies as in ChebyCF."""

import numpy as np
import scipy.sparse as sp

from recbole_poi.config.run_settings import DISCOVER
from recbole_poi.data.cache import Arrays
from recbole_poi.jit import jit
from recbole_poi.models.locus.features.base import FeatureGroup, FeatureInputs
from recbole_poi.models.locus.features.neighbours import explain_shared_visitors
from recbole_poi.models.locus.queries import QueryBatch, Weighting
from recbole_poi.ops.graph_filter import low_frequencies

_RANK = 512
_BAND_ENDS = (32, 128, 256, _RANK)
_MIN_PLACES, _MAX_PLACES = 10_000, 60_000  # `taste` is enough for fewer, and more cost too much.
_DEGREE_POWER = 0.4
_STEPS = 6
_SEED = 0


class Spectrum(FeatureGroup):
    """Ideal low-pass filters of several widths. The network learns how to mix them."""

    name = "spectrum"
    columns = tuple(f"{how}_{end}" for how in ("ever", "latest") for end in _BAND_ENDS)
    default_tasks = (DISCOVER,)
    from_visits = True
    explain = staticmethod(explain_shared_visitors)

    def available(self) -> bool:
        return _MIN_PLACES <= self.city.n_places <= _MAX_PLACES

    def fit(self, users: np.ndarray) -> Arrays:
        visited = sp.csr_array(sp.diags_array(users.astype(np.float32)) @ self.city.data.visited)
        basis = low_frequencies(visited, _RANK, _SEED, _STEPS)
        return {
            "vectors": np.pad(basis, [(0, 0), (0, _RANK - basis.shape[1])]),
            "scale": np.maximum(visited.sum(axis=0), 1).astype(np.float32) ** _DEGREE_POWER,
        }

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        tables = inputs.tables[self.name]
        scores = _filtered(inputs.queries, candidates, tables["vectors"], tables["scale"])
        return np.arcsinh(100 * scores)


@jit
def _filtered(
    queries: QueryBatch, candidates: np.ndarray, vectors: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    scores = np.zeros((*candidates.shape, 2 * len(_BAND_ENDS)), dtype=np.float32)
    for query in range(len(candidates)):
        ever, latest = np.zeros((2, _RANK), dtype=np.float32)
        for slot, place in enumerate(queries.recent_places[query]):
            if place:
                weights = queries.weights[query, slot] / scale[place]
                ever += weights[Weighting.ever] * vectors[place]
                latest += weights[Weighting.latest] * vectors[place]
        for slot, place in enumerate(candidates[query]):
            by_ever = by_latest = np.float32(0)
            start = 0
            for band, end in enumerate(_BAND_ENDS):
                own, first, second = vectors[place, start:end], ever[start:end], latest[start:end]
                for at in range(len(own)):
                    by_ever += own[at] * first[at]
                    by_latest += own[at] * second[at]
                scores[query, slot, band] = scale[place] * by_ever
                scores[query, slot, len(_BAND_ENDS) + band] = scale[place] * by_latest
                start = end
    return scores
