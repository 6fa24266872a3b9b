"""`question`: what is being asked, so that one network can answer filters and new places too."""

from typing import Any

import numpy as np

from recbole_poi.models.locus.features.base import FeatureGroup, FeatureInputs


class Question(FeatureGroup):
    """With this group, training mixes in such questions, and hides some places' visits."""

    name = "question"
    columns = ("allowed", "filtered", "new_only", "new_place")

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        pool, queries = inputs.pool, inputs.queries
        facts: list[Any] = [
            pool.is_allowed,
            bool(queries.allowed.size),
            queries.new_only,
            pool.visitors == 0,
        ]
        return np.stack(np.broadcast_arrays(*facts), axis=2)
