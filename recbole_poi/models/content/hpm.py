"""HPM-SC (after Yang et al., Hypertext 2013): PMF on a blend of visit counts and sentiment."""

import numpy as np
import scipy.sparse as sp

from recbole_poi.data.training import TrainingData
from recbole_poi.models.general.pmf import PMF
from recbole_poi.text.sentiment import sentiment


def hybrid_levels(counts: np.ndarray, sentiment_levels: np.ndarray) -> np.ndarray:
    """Return preferences from 1 to 5, given visit counts and sentiment levels (0 where unknown).

    One visit takes its sentiment. More visits set the level themselves, and a sentiment two or
    more levels away moves it by one.
    """
    by_count = np.minimum(counts + 1, 5)
    gap = by_count - sentiment_levels
    adjusted = np.where(np.abs(gap) >= 2, by_count - np.sign(gap), by_count)
    blended = np.where(counts == 1, sentiment_levels, adjusted)
    return np.where(sentiment_levels > 0, blended, by_count)


class HPM(PMF):
    """The hybrid preference model, without the paper's social and venue-similarity terms."""

    reads_text = True

    def observed(self, data: TrainingData) -> sp.csr_array:
        """Return the hybrid preference of each visited cell."""
        levels = data.counts.copy()
        if found := sentiment(data):
            self.notes = found.notes
            sentiment_levels = found.levels[levels.nonzero()]
        else:
            self.notes = (
                "Preferences come from counts alone: there is no English text or rating.",
            )
            sentiment_levels = np.zeros(levels.nnz)
        levels.data = hybrid_levels(levels.data, sentiment_levels)
        return levels
