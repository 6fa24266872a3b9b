"""HPM-SC (after Yang et al., Hypertext 2013): PMF on a blend of visit counts and sentiment."""

import numpy as np
import scipy.sparse as sp

from recbole_poi.data.training import TrainingData
from recbole_poi.models.pmf import PMF
from recbole_poi.text.sentiment import sentiment


def hybrid_levels(counts: np.ndarray, felt: np.ndarray) -> np.ndarray:
    """Return preferences from 1 to 5, given visit counts and sentiment levels (0 where unknown).

    One visit takes its sentiment. More visits set the level themselves, and a sentiment two or
    more levels away moves it by one.
    """
    by_count = np.minimum(counts + 1, 5)
    gap = by_count - felt
    blended = np.where(counts == 1, felt, by_count - np.sign(gap) * (np.abs(gap) >= 2))
    return np.where(felt > 0, blended, by_count)


class HPM(PMF):
    """The hybrid preference model, without the paper's social and venue-similarity terms."""

    reads_text = True

    def observed(self, data: TrainingData) -> sp.csr_array:
        """Return the hybrid preference of each visited cell."""
        levels, felt = data.counts.copy(), sentiment(data)
        if felt is None:
            self.notes = (
                "Preferences come from counts alone: there is no English text or rating.",
            )
        else:
            self.notes = felt.notes
        known = felt.levels[levels.nonzero()] if felt else np.zeros(levels.nnz)
        levels.data = hybrid_levels(levels.data, known)
        return levels
