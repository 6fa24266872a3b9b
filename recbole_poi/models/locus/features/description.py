"""`description`: how a candidate's name and categories resemble those of the user's places."""

import numpy as np

from recbole_poi.data.cache import Arrays
from recbole_poi.models.locus.features.base import FeatureInputs
from recbole_poi.models.locus.features.similarity import SimilarityGroup
from recbole_poi.text.documents import documents
from recbole_poi.text.encoder import fit_encoder


class DescriptionSimilarity(SimilarityGroup):
    """It speaks only for a place with no visitor. Without reviews, `text` does this already."""

    name = "description"

    def available(self) -> bool:
        return self.city.data.text is not None and any(self.city.data.places.descriptions)

    def fits_on_rows(self) -> bool:
        return False

    def fit(self, users: np.ndarray) -> Arrays:
        written = documents(self.city.data)
        return fit_encoder(written.descriptions, written.words)

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        is_new = (inputs.pool.visitors == 0) & (candidates > 0)
        if not is_new.any():
            return np.zeros((*candidates.shape, len(self.columns)), dtype=np.float32)
        return super().compute(inputs, candidates) * is_new[:, :, None]
