"""`distance`: how near a candidate is to the places that the user goes to."""

import numpy as np

from recbole_poi.config.run_settings import NEXT
from recbole_poi.host.reasons import Sentence
from recbole_poi.jit import jit
from recbole_poi.models.locus.city import squared_distances
from recbole_poi.models.locus.context import UserContext
from recbole_poi.models.locus.features.base import FeatureGroup, FeatureInputs
from recbole_poi.models.locus.queries import N_WEIGHTINGS, QueryBatch, column_numbers, per_weighting

_WIDTHS_KM = (0.2, 0.7, 3.0, 12.0)
_MAX_SQUARED_KM = 1e5
_NEAR_KM = 2.0  # A greater distance does not speak for a place.
_COLUMNS = [
    *(name for km in _WIDTHS_KM for name in per_weighting(f"near_{1000 * km:.0f}m")),
    *("from_last", "from_previous", "from_nearest"),
]
Column = column_numbers(_COLUMNS)
_N_COLUMNS = len(_COLUMNS)


class Distance(FeatureGroup):
    """Kernel density estimates around the user's places, and squared distances from three."""

    name = "distance"
    columns = _COLUMNS

    def available(self) -> bool:
        return self.city.data.has("coordinates")

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        return np.log(_distance_features(inputs.queries, candidates, self.city.points) + 1e-3)

    @staticmethod
    def explain(user: UserContext, place: int) -> str | None:
        others = user.comparable_places(place)
        if user.city.task == NEXT and user.last_place in others:
            others = np.array([user.last_place])
        points = user.city.data.places.points_km
        squared_km = np.square(points[others] - points[place]).sum(axis=1)
        nearest = float(squared_km.min(initial=np.inf)) ** 0.5
        if nearest > _NEAR_KM:
            return None
        other = others[squared_km.argmin()]
        if nearest < 0.05:
            text = f"In the same area as {user.name(other)}."
        elif nearest < 1:
            text = f"{round(nearest, 2) * 1000:.0f} m from {user.name(other)}."
        else:
            text = f"{nearest:.1f} km from {user.name(other)}."
        return Sentence(text, "distance", place=other, figure=round(nearest, 2))


@jit
def _distance_features(
    queries: QueryBatch, candidates: np.ndarray, points: np.ndarray
) -> np.ndarray:
    # Candidates are the last axis here, so that the inner loops are vectorised.
    all_features = np.zeros((len(candidates), _N_COLUMNS, candidates.shape[1]), dtype=np.float32)
    squared = np.empty(candidates.shape[1], dtype=np.float32)
    kernel = np.empty_like(squared)
    for query in range(len(candidates)):
        features = all_features[query]
        candidate_points = np.ascontiguousarray(points[:, candidates[query]])
        features[Column.from_last : Column.from_nearest + 1] = _MAX_SQUARED_KM
        nearest = features[Column.from_nearest]
        for slot, place in enumerate(queries.recent_places[query]):
            if place == 0:
                break
            squared_distances(candidate_points, points[:, place], squared)
            if slot < 2:
                features[Column.from_last + slot] = np.minimum(squared, _MAX_SQUARED_KM)
            for i in range(len(squared)):
                if candidates[query, i] != place:
                    nearest[i] = min(nearest[i], squared[i])
            _add_kernels(squared, queries.weights[query, slot], kernel, features)
    return all_features.transpose(0, 2, 1)


@jit
def _add_kernels(
    squared: np.ndarray, weights: np.ndarray, kernel: np.ndarray, features: np.ndarray
) -> None:
    """Add one visited place's kernel to each density, given the candidates' squared distances."""
    for scale, km in enumerate(_WIDTHS_KM):
        width = np.float32(km * km)
        for i in range(len(squared)):
            kernel[i] = (width / (width + squared[i])) ** 2
        for weighting, weight in enumerate(weights):
            density = features[Column.near_200m_ever + N_WEIGHTINGS * scale + weighting]
            for i in range(len(squared)):
                density[i] += weight * kernel[i]
