"""The base of groups that compare a candidate's vector with those of the user's places."""

import numpy as np

from recbole_poi.data.visits import DAY
from recbole_poi.jit import jit
from recbole_poi.models.locus.features.base import FeatureGroup, FeatureInputs
from recbole_poi.models.locus.queries import (
    QueryBatch,
    column_numbers,
    hours_apart,
    per_weighting,
    rational_kernel,
)

_MAX_ROWS = 200  # A routine is read off this many latest visits.
_COLUMNS = [
    *per_weighting("cosine"),
    *per_weighting("cubed_cosine"),
    *("highest", "last", "this_hour", "what_follows"),
]
Column = column_numbers(_COLUMNS)
_N_COLUMNS = len(_COLUMNS)


class SimilarityGroup(FeatureGroup):
    """Content-based cosine similarities. `fit` must return unit `vectors`, a row for each place."""

    columns = _COLUMNS

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        return _similarity_features(inputs.queries, candidates, inputs.tables[self.name]["vectors"])


def most_similar(vectors: np.ndarray, place: int, others: np.ndarray) -> int | None:
    """Return the one of `others` whose vector is closest to a place's, if any is close at all."""
    cosines = vectors[others] @ vectors[place]
    return int(others[cosines.argmax()]) if (cosines > 0).any() else None


@jit
def _similarity_features(
    queries: QueryBatch, candidates: np.ndarray, vectors: np.ndarray
) -> np.ndarray:
    all_features = np.zeros((*candidates.shape, _N_COLUMNS), dtype=np.float32)
    for query in range(len(candidates)):
        count = int(np.count_nonzero(queries.recent_places[query]))
        recent = queries.recent_places[query, :count]
        weights = queries.weights[query, :count]
        features = all_features[query]
        candidate_vectors = vectors[candidates[query]]
        cosines = candidate_vectors @ vectors[recent].T
        features[:, Column.cosine_ever : Column.cosine_months + 1] = cosines @ weights
        features[:, Column.last] = cosines[:, 0]
        at_this_hour, after_similar = _routine_vectors(queries, query, vectors)
        features[:, Column.this_hour] = candidate_vectors @ at_this_hour
        features[:, Column.what_follows] = candidate_vectors @ after_similar

        cubes = np.zeros_like(cosines)
        for i, place in enumerate(candidates[query]):
            highest = np.float32(0)
            for slot in range(count):
                if recent[slot] != place:
                    cubes[i, slot] = max(cosines[i, slot], np.float32(0)) ** 3
                    highest = max(highest, cosines[i, slot])
            features[i, Column.highest] = highest
        features[:, Column.cubed_cosine_ever : Column.cubed_cosine_months + 1] = np.sqrt(
            cubes @ weights
        )
    return all_features


@jit
def _routine_vectors(
    queries: QueryBatch, query: int, vectors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean vectors of visits made at this hour, and after a place like the last one."""
    stop = queries.stop[query]
    start = max(queries.start[query], stop - 1 - _MAX_ROWS)
    visited = vectors[queries.place[start:stop]]
    cosines_to_last = visited @ visited[-1]
    weights = np.zeros((2, len(visited)), dtype=np.float32)
    for i in range(1, len(visited)):
        hours = hours_apart(queries.local_time[start + i], queries.local_now[query], DAY)
        weights[0, i] = rational_kernel(hours, 2)
        weights[1, i] = max(cosines_to_last[i - 1], 0) ** 3
    means = weights @ visited / (weights.sum(axis=1) + np.float32(0.3)).reshape(2, 1)
    return means[0], means[1]
