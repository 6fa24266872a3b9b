"""Scores of a few places for each case, where a score of every place would cost too much."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from recbole_poi.jit import exact_jit
from recbole_poi.ops.topk import tie_order

UNLISTED_SCORE = -1000.0


@dataclass(frozen=True)
class Shortlists:
    """Every place that a case does not list has `UNLISTED_SCORE`, which is below any listed one.

    Attributes:
        places: `[cases, length]`, each place at most once in a row, padded with 0.
        scores: The score of each.
        n_places: The size of the catalogue, counting padding.
    """

    places: np.ndarray
    scores: np.ndarray
    n_places: int

    def dense(self) -> np.ndarray:
        """Return `[cases, places]` scores."""
        scores = np.full((len(self.places), self.n_places), UNLISTED_SCORE, dtype=np.float32)
        np.put_along_axis(scores, self.places, self.scores, axis=1)
        return scores

    def without(self, masked: sp.csr_array) -> Shortlists:
        """Turn the masked places into padding."""
        is_masked = self.among(masked.indices, masked.indptr[:-1], masked.indptr[1:])
        return Shortlists(self.places * ~is_masked, self.scores, self.n_places)

    def among(self, places: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """Mark the listed places that are in each case's own range of `places`."""
        return _among(self.places, places, start, stop)

    def top(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each case's best listed places in order, padded with 0, and their scores."""
        return _top(self.places, self.scores, tie_order(self.n_places), count)

    def ranks(self, cases: np.ndarray, targets: np.ndarray, masked: sp.csr_array) -> np.ndarray:
        """Return each target's rank as in `dense`. No masked place may be listed."""
        ties = tie_order(self.n_places)
        return _ranks(self.places, self.scores, ties, cases, targets, masked.indptr, masked.indices)


@exact_jit
def _among(
    listed: np.ndarray, places: np.ndarray, start: np.ndarray, stop: np.ndarray
) -> np.ndarray:
    found = np.zeros(listed.shape, dtype=np.bool_)
    for case in range(len(listed)):
        own = set(places[start[case] : stop[case]].astype(np.int64))
        for slot, place in enumerate(listed[case]):
            found[case, slot] = place in own
    return found


@exact_jit
def _top(
    places: np.ndarray, scores: np.ndarray, ties: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    best = np.zeros((len(places), count), dtype=np.int64)
    best_scores = np.full(best.shape, -np.inf, dtype=scores.dtype)
    for case in range(len(places)):
        top, values = best[case], best_scores[case]
        for place, score in zip(places[case], scores[case]):  # noqa: B905
            slot = count
            while (
                place
                and slot
                and _is_ahead(score, ties[place], values[slot - 1], ties[top[slot - 1]])
            ):
                if slot < count:
                    top[slot], values[slot] = top[slot - 1], values[slot - 1]
                slot -= 1
            if slot < count:
                top[slot], values[slot] = place, score
    return best, best_scores


@exact_jit
def _is_ahead(score: float, tie: int, other_score: float, other_tie: int) -> bool:
    return score > other_score or (score == other_score and tie < other_tie)


@exact_jit
def _ranks(
    places: np.ndarray,
    scores: np.ndarray,
    ties: np.ndarray,
    cases: np.ndarray,
    targets: np.ndarray,
    indptr: np.ndarray,
    masked: np.ndarray,
) -> np.ndarray:
    ranks = np.empty(len(cases), dtype=np.int64)
    for number, case in enumerate(cases):
        tie, is_listed = ties[targets[number]], places[case] > 0
        listed, values = places[case][is_listed], scores[case][is_listed]
        found = values[listed == targets[number]]
        if len(found):
            ahead = np.sum((values > found[0]) | ((values == found[0]) & (ties[listed] < tie)))
        else:
            left_out = np.sum(ties[masked[indptr[case] : indptr[case + 1]]] < tie) + (ties[0] < tie)
            ahead = tie - left_out + np.sum(ties[listed] > tie)
        ranks[number] = ahead + 1
    return ranks
