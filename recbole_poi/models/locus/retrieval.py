"""Retrieval: a cheap score of every place, and the shortlist of candidates that it picks."""

from collections.abc import Collection

import numpy as np

from recbole_poi.config.run_settings import DISCOVER, NEXT
from recbole_poi.data.visits import Histories
from recbole_poi.jit import jit
from recbole_poi.models.locus.features.base import FeatureInputs
from recbole_poi.models.locus.features.geo import Distance, squared_distances
from recbole_poi.models.locus.features.neighbours import Neighbours, Vote, neighbour_votes
from recbole_poi.models.locus.features.transitions import Move, Transitions, transition_shares
from recbole_poi.models.locus.queries import QueryBatch, Weighting
from recbole_poi.ops.topk import top_places

_WIDTH_KM = {NEXT: 0.5, DISCOVER: 2.0}
_PLACES_FOR_DENSITY = 24


def retrieval_scores(inputs: FeatureInputs, groups: Collection[str]) -> np.ndarray:
    """Return positive `[queries, places]` scores: others' votes and moves, times nearness."""
    scores = np.ones((len(inputs.queries.user), inputs.city.n_places), dtype=np.float32)
    if Neighbours.name in groups:
        _set_to_votes(scores, *inputs.once(neighbour_votes))
    if Transitions.name in groups:
        scores += 100 * inputs.once(transition_shares)[:, :, Move.around_latest]
    if Distance.name in groups:
        _weigh_by_density(scores, inputs.queries, inputs.city.points, _WIDTH_KM[inputs.city.task])
    return scores


@jit
def _set_to_votes(scores: np.ndarray, visitors: np.ndarray, votes: np.ndarray) -> None:
    """Score by neighbours' votes, over a floor of popularity that lets in any place."""
    for query in range(len(scores)):
        row = scores[query]
        highest = np.float32(0)
        for place in range(len(row)):
            vote = votes[query, place]
            row[place] = vote[Vote.neighbours_ever] + vote[Vote.neighbours_latest]
            highest = max(highest, row[place])
        scale = np.float32(20 / (highest + 1e-9))
        for place in range(len(row)):
            floor = np.float32(0.1) * np.sqrt(visitors[query, place] + np.float32(1))
            row[place] = scale * row[place] + floor


@jit
def _weigh_by_density(
    scores: np.ndarray, queries: QueryBatch, points: np.ndarray, km: float
) -> None:
    """Multiply each score by the root of a kernel density around the user's latest places."""
    squared = np.empty(scores.shape[1], dtype=np.float32)
    density = np.empty_like(squared)
    width = np.float32(km**2)
    for query in range(len(scores)):
        density[:] = 1e-6
        for slot, recent in enumerate(queries.recent_places[query, :_PLACES_FOR_DENSITY]):
            if recent == 0:
                break
            squared_distances(points, points[:, recent], squared)
            weights = queries.weights[query, slot]
            weight = width * (weights[Weighting.ever] + weights[Weighting.latest])
            for place in range(len(density)):
                density[place] += weight / (width + squared[place])
        scores[query] *= np.sqrt(density)


def select_candidates(
    histories: Histories, scores: np.ndarray, size: int, *, revisits: bool, habit: bool
) -> np.ndarray:
    """Return `[queries, size]` shortlists, padded with 0.

    Without `revisits`, visited places are kept off. With `habit`, the likeliest of them get up to
    two thirds of the list. Places that the histories' filters allow come first. If they are too
    few, others fill the list, so that the ranker sees one as long as those it was trained on.
    """
    query, rows = histories.rows()
    visited = query * scores.shape[1] + histories.visits.place[rows]
    scores = scores.copy()
    if histories.allowed is not None:
        # This puts the others below zero, in the same order.
        np.divide(-1, scores, out=scores, where=~histories.allowed)
    if not revisits:
        scores.put(visited, -np.inf)
    elif habit:
        recency = np.full_like(scores, -np.inf)
        recency.put(visited, 0)
        age = histories.stop[query] - rows
        np.add.at(recency.ravel(), visited, (age + 5).astype(np.float32) ** -0.7)
        if histories.allowed is not None:
            recency[~histories.allowed] = -np.inf
        np.put_along_axis(scores, top_places(recency, max(1, 2 * size // 3)), np.inf, axis=1)
    scores[:, 0] = -np.inf
    return top_places(scores, size)
