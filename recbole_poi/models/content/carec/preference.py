"""CARec's overall preference p(u, v): the product of three fixed preferences (sections 4.1-4.3)."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch.nn.functional import linear

from recbole_poi.data.training import TrainingData
from recbole_poi.ops.als import Factors, factorize
from recbole_poi.ops.indexing import slices
from recbole_poi.ops.parallel import parallel_map
from recbole_poi.ops.topk import top_places
from recbole_poi.text.sentiment import sentiment
from recbole_poi.text.topics import Topics, reweight_by_visitors, topics

_FLOOR = 1e-4
_USERS_PER_BLOCK, _CELLS_IN_CACHE = 64, 1 << 18


@dataclass(frozen=True)
class OverallPreference:
    """The paper's overall preference: a product of low-rank tables, each raised to a power.

    Attributes:
        preferences: Each table and its power.
        clamp: Keep each preference above zero, so that two dislikes cannot multiply into a like.
    """

    preferences: list[tuple[Factors, float]]
    clamp: bool

    def of_pairs(self, users: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Return p for each user and place."""

        def of(block: slice) -> np.ndarray:
            some, their_places = users[block], places[block]
            dots = [np.vecdot(f.users[some], f.places[their_places]) for f, _ in self.preferences]
            return self._product([torch.from_numpy(values) for values in dots])

        return np.concatenate([of(block) for block in slices(len(users), _CELLS_IN_CACHE // 64)])

    def best_unvisited(self, visited: sp.csr_array, count: int) -> np.ndarray:
        """Return `[users, count]` unvisited places by falling p, with 0 where too few are left."""
        tables = [
            (torch.from_numpy(f.users), torch.from_numpy(f.places)) for f, _ in self.preferences
        ]

        def best_of(block: slice) -> np.ndarray:
            scores = np.empty((len(tables[0][0][block]), visited.shape[1]), dtype=np.float32)
            for some in slices(visited.shape[1], _CELLS_IN_CACHE // _USERS_PER_BLOCK):
                dots = [linear(users[block], places[some]) for users, places in tables]
                scores[:, some] = self._product(dots)
            scores[:, 0] = scores[visited[block].nonzero()] = -np.inf
            return top_places(scores, count).astype(np.int32)

        return np.vstack(list(parallel_map(best_of, slices(visited.shape[0], _USERS_PER_BLOCK))))

    def _product(self, values: list[torch.Tensor]) -> np.ndarray:
        powers = (power for _, power in self.preferences)
        return reduce(torch.Tensor.mul_, map(self._raised, values, powers, strict=True)).numpy()

    def _raised(self, values: torch.Tensor, power: float) -> torch.Tensor:
        if not self.clamp:
            return values.sign() * values.abs().pow_(power)
        values.clamp_(min=_FLOOR)
        return values if power == 1 else values.log_().mul_(power).exp_()  # Faster than pow.


@dataclass(frozen=True)
class Modules:
    """What fitting the modules gave.

    Attributes:
        preference: Their product, or None if there is none: j and k then keep their random order.
        topics: Users' topics and places' reweighted topics, if that module ran.
        notes: What was left out or substituted.
    """

    preference: OverallPreference | None
    topics: Topics | None
    notes: tuple[str, ...]


def fit_modules(data: TrainingData, config: Any) -> Modules:
    """Fit each module that is switched on and has input."""
    preferences, found = [], None
    notes: list[str] = []
    if config.use_checkins:
        values = data.counts.copy()
        values.data **= config.checkin_count_power
        zero_weight = config.checkin_zero_weight
        preferences.append((_pmf(data, values, config, "checkin", zero_weight), 1.0))
    if config.use_sentiment:
        if found_levels := sentiment(data):
            preferences.append(
                (_pmf(data, found_levels.levels, config, "sentiment"), config.sentiment_power)
            )
            notes += found_levels.notes
        else:
            notes.append("The sentiment module is left out: there is no English text or rating.")
    if config.use_topics:
        if found := topics(data, n_topics=config.n_topics, passes=config.topic_passes):
            places = reweight_by_visitors(found.users, found.places, data.visited)
            found = Topics(found.users, places, found.words)
            preferences.append((Factors(found.users, places), config.topic_power))
        else:
            notes.append(
                "The topic module is left out: there is no text that users share words of."
            )
    if not preferences:
        notes.append("No module guides the ranking: unvisited places are ordered at random.")
    preference = OverallPreference(preferences, config.clamp_preferences) if preferences else None
    return Modules(preference, found, tuple(notes))


def _pmf(
    data: TrainingData, values: sp.csr_array, config: Any, module: str, zero_weight: float = 0.0
) -> Factors:
    size, penalty = config[f"{module}_size"], config[f"{module}_penalty"]
    rng = np.random.default_rng(config.seed)
    with data.timer.timed("factorization"):
        return factorize(values, size=size, penalty=penalty, rng=rng, zero_weight=zero_weight)
