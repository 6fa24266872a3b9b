"""Signals from place vectors: how a candidate resembles the places that the user visited."""

import numpy as np

from recbole_poi.data.visits import DAY
from recbole_poi.jit import jit
from recbole_poi.models.locus.asked import WEIGHTINGS, Asked, bump, clock_gap

LIKENESS = (
    *(f"like {name}" for name in WEIGHTINGS),
    *(f"much like {name}" for name in WEIGHTINGS),
    *("most like", "like last", "like this hour", "like what follows"),
)
TASTE = tuple(f"taste {name}" for name in WEIGHTINGS)
_N_LIKENESS = len(LIKENESS)
_ROWS_FOR_ROUTINE = 200


@jit
def likeness(asked: Asked, candidates: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return `[cases, candidates, LIKENESS]` from the cosines of unit `[places, d]` vectors."""
    values = np.zeros((*candidates.shape, _N_LIKENESS), dtype=np.float32)
    for case in range(len(candidates)):
        count = int(np.count_nonzero(asked.anchors[case]))
        anchors, weights = asked.anchors[case, :count], asked.weights[case, :count]
        own, theirs = values[case], vectors[candidates[case]]
        cosines = theirs @ vectors[anchors].T
        own[:, :4], own[:, 9] = cosines @ weights, cosines[:, 0]
        own[:, 10:] = theirs @ _routine(asked, case, vectors).T
        for at, place in enumerate(candidates[case]):
            for slot in range(count):
                cosine = max(cosines[at, slot], 0) * (anchors[slot] != place)
                cosines[at, slot], own[at, 8] = cosine**3, max(own[at, 8], cosine)
        own[:, 4:8] = np.sqrt(cosines @ weights)
    return values


@jit
def _routine(asked: Asked, case: int, vectors: np.ndarray) -> np.ndarray:
    """Return the mean vectors of visits made at this hour, and after a place like the last."""
    means, totals = np.zeros((2, vectors.shape[1]), dtype=np.float32), np.full(2, 0.3)
    stop = asked.stop[case]
    last = vectors[asked.place[stop - 1]]
    for row in range(max(asked.start[case] + 1, stop - _ROWS_FOR_ROUTINE), stop):
        before, vector = vectors[asked.place[row - 1]], vectors[asked.place[row]]
        cosine = np.float32(0)
        for axis in range(len(last)):
            cosine += before[axis] * last[axis]
        at_hour = bump(clock_gap(asked.local_time[row], asked.local_now[case], DAY), 2)
        for which, weight in enumerate(
            (np.float32(at_hour), np.float32(max(float(cosine), 0) ** 3))
        ):
            totals[which] += weight
            for axis in range(len(last)):
                means[which, axis] += weight * vector[axis]
    return means / totals.astype(np.float32).reshape(2, 1)


@jit
def taste(asked: Asked, candidates: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Return `[cases, candidates, TASTE]`: a factorisation's scores with the user folded in.

    `factors` are whitened, so folding in is a ridge regression on the anchors. A visited place
    gets 0: its factors were fitted on that visit.
    """
    values = np.zeros((*candidates.shape, len(TASTE)), dtype=np.float32)
    for case in range(len(candidates)):
        count = int(np.count_nonzero(asked.anchors[case]))
        anchors, weights = asked.anchors[case, :count], asked.weights[case, :count]
        seen = factors[anchors]
        gram = seen @ seen.T + np.eye(count, dtype=np.float32)
        user = seen.T @ np.linalg.solve(gram, weights / np.sqrt((weights**2).sum(axis=0)))
        values[case] = factors[candidates[case]] @ user
        for at, place in enumerate(candidates[case]):
            if place in anchors:
                values[case, at] = 0
    return values
