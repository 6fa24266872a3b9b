"""The cheap score of every place, and the shortlist that it picks."""

import numpy as np

from recbole_poi.data.ranking import top_places
from recbole_poi.data.visits import Histories
from recbole_poi.jit import jit


@jit
def rough_scores(
    scores: np.ndarray,
    visitors: np.ndarray | None,
    neighbours: np.ndarray | None,
    moves: np.ndarray | None,
    near: np.ndarray | None,
) -> None:
    """Fill `[cases, places]` scores: others' votes, times nearness.

    A floor lets in places that nobody has visited. A table is None if its group is not in use.
    """
    for case in range(len(scores)):
        row = scores[case]  # A row from iterating is not known to be contiguous, so is slower.
        row[:] = 1
        if visitors is not None and neighbours is not None:
            votes, counts, most = neighbours[case], visitors[case], np.float32(0)
            for place in range(len(row)):
                row[place] = votes[place, 0] + votes[place, 1]
                most = max(most, row[place])
            scale = np.float32(20 / (most + 1e-9))
            for place in range(len(row)):
                floor = np.float32(0.1) * np.sqrt(counts[place] + np.float32(1))
                row[place] = scale * row[place] + floor
        if moves is not None:
            shares = moves[case]
            for place in range(len(row)):
                row[place] += np.float32(100) * shares[place, 2]
        if near is not None:
            nearness = near[case]
            for place in range(len(row)):
                row[place] *= np.sqrt(nearness[place] + np.float32(1e-6))


def best_places(
    histories: Histories, rough: np.ndarray, size: int, *, revisits: bool, habit: bool
) -> np.ndarray:
    """Return `[cases, size]` shortlists.

    Without `revisits` visited places are kept off. With `habit` the likeliest of them get up to
    two thirds of the list. The places that the histories' filters allow come first. If they are too
    few, others fill the list, so that the network sees one as long as those it was trained on.
    """
    case, rows = histories.rows()
    scores, visited = rough.copy(), case * rough.shape[1] + histories.visits.place[rows]
    if histories.allowed is not None:
        np.divide(
            -1, scores, out=scores, where=~histories.allowed
        )  # Below zero, in the same order.
    if not revisits:
        scores.put(visited, -np.inf)
    elif habit:
        recent, age = np.full_like(rough, -np.inf), histories.stop[case] - rows
        recent.put(visited, 0)
        np.add.at(recent.ravel(), visited, (age + 5).astype(np.float32) ** -0.7)
        if histories.allowed is not None:
            recent[~histories.allowed] = -np.inf
        np.put_along_axis(scores, top_places(recent, max(1, 2 * size // 3)), np.inf, axis=1)
    scores[:, 0] = -np.inf
    return top_places(scores, size)
