"""Retrieval: a pool of places from the indexes, and the shortlist that a linear model picks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from recbole_poi.config.run_settings import DISCOVER, NEXT
from recbole_poi.models.locus.city import City
from recbole_poi.models.locus.features.base import FeatureGroup
from recbole_poi.models.locus.features.geo import Distance
from recbole_poi.models.locus.features.neighbours import Neighbours
from recbole_poi.models.locus.features.repeat import Repeat
from recbole_poi.models.locus.features.transitions import Transitions
from recbole_poi.models.locus.features.trend import Trend
from recbole_poi.models.locus.pool import Move, Pool, Sources, Vote, gather_pool
from recbole_poi.models.locus.queries import QueryBatch

_WIDTH_KM = {NEXT: 0.5, DISCOVER: 2.0}
_POOL_PER_CANDIDATE, _MIN_POOL = 4, 768
_ORIGINS, _NEAREST = 3, 48  # So many places around each of the latest ones join the pool.
_TIER = 1e3  # More than any difference of scores.
_PENALTY = 1e-3


class Retriever:
    """Draws shortlists, from the groups of features that are in use."""

    def __init__(self, city: City, groups: Mapping[str, FeatureGroup], size: int) -> None:
        self.city, self.size = city, size
        self.pool_size = min(max(_POOL_PER_CANDIDATE * size, _MIN_POOL), city.n_places - 1)
        self.trend: Any = groups.get(Trend.name)
        self.sources = Sources(
            votes=Neighbours.name in groups,
            moves=Transitions.name in groups,
            width_km=_WIDTH_KM[city.task] if Distance.name in groups else 0.0,
            n_habits=max(1, 2 * size // 3) if Repeat.name in groups else 0,
            revisits=city.task == NEXT,
        )

    def pool(self, queries: QueryBatch) -> Pool:
        """Return the best places by the rough score. Popular and nearby ones always compete."""
        popular = self.city.by_popularity[: self.pool_size]
        further = np.tile(popular, (len(queries.user), 1))
        if self.sources.width_km and len(popular) < self.city.n_places - 1:
            nearby = self.city.data.places.nearest(queries.recent_places[:, :_ORIGINS], _NEAREST)
            further = np.hstack([further, nearby.reshape(len(further), -1)])
        return gather_pool(queries, self.city, self.sources, further, self.pool_size)

    def evidence(self, queries: QueryBatch, pool: Pool) -> np.ndarray:
        """Return `[columns, queries, places]` logarithms, that of the rough score first."""
        columns = [
            pool.rough,
            pool.density,
            pool.squared_km + 0.01,
            pool.visitors * self.sources.votes + 1,
            pool.votes[:, :, Vote.neighbours_ever] + 1e-3,
            pool.votes[:, :, Vote.neighbours_latest] + 1e-3,
            pool.votes[:, :, Vote.close_neighbours_ever] + 1e-3,
            pool.votes[:, :, Vote.walk] + 1e-5,
            pool.moves[:, :, Move.around_latest] + 1e-3,
        ]
        logarithms = np.log(np.stack(columns))
        if self.trend is None:
            return logarithms
        momentum = self.trend.momentum(queries, pool.places) * (pool.visitors > 0)[:, :, None]
        return np.concatenate([logarithms, np.moveaxis(momentum, 2, 0)])

    def scores(self, queries: QueryBatch, pool: Pool, weights: np.ndarray | None) -> np.ndarray:
        """Return the linear model's scores or, with no weights, the rough score's logarithm."""
        if weights is None:
            return np.log(pool.rough)
        return np.einsum("c,cqp->qp", weights, self.evidence(queries, pool))

    def shortlist(self, pool: Pool, scores: np.ndarray) -> np.ndarray:
        """Return the slots of the candidates: habits, then allowed places, then any others.

        The others fill a list, so that the ranker sees one as long as those it was trained on.
        """
        tier = pool.is_habit.astype(np.float32) + pool.is_allowed + (pool.places > 0)
        return np.argpartition(-(scores + _TIER * tier), self.size - 1, axis=1)[:, : self.size]


def fit_weights(evidence: np.ndarray, competes: np.ndarray, is_target: np.ndarray) -> np.ndarray:
    """Fit a softmax over each pool's competing places, starting from the rough score."""
    columns = torch.from_numpy(evidence).flatten(1)
    barred = torch.from_numpy(np.where(competes, 0, -_TIER).astype(np.float32))
    labels = torch.from_numpy(
        is_target / np.maximum(is_target.sum(axis=1, keepdims=True), 1)
    ).float()
    start = torch.eye(len(columns))[0]
    weights = start.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([weights], max_iter=40, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        scores = (weights @ columns).view_as(labels) + barred
        value = -(scores.log_softmax(dim=1) * labels).sum() / labels.sum().clamp(min=1)
        value = value + _PENALTY * (weights - start).square().sum()
        value.backward()
        return value

    optimizer.step(loss)
    return weights.detach().numpy()
