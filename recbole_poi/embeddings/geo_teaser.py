"""Geo-Teaser (Zhao et al., WWW 2017): a temporal skip-gram plus a geographic ranking."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch.nn.functional import embedding, softplus

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.geo import distance_km
from recbole_poi.data.training import TrainingData
from recbole_poi.data.visits import is_weekend
from recbole_poi.embeddings.skipgram import SkipGram, SkipGramSettings, grouped_loss
from recbole_poi.ops.sampling import draw_unvisited

_UNVISITED_PER_CHECKIN = 10
_FREQUENCY_POWER = 0.75


def preference_pairs(near: np.ndarray) -> np.ndarray:
    """Return `[rows, 1 + n, 1 + n]`, true where the first index should outrank the second.

    Index 0 is the visited place and `near` marks which of n unvisited ones are close to it. With
    both kinds, the visit outranks the near ones and they outrank the far ones; otherwise the
    visit outranks them all.
    """
    mixed = near.any(axis=1, keepdims=True) & ~near.all(axis=1, keepdims=True)
    tiers = np.pad(1 + (mixed & ~near), ((0, 0), (1, 0)))
    return tiers[:, :, None] + 1 == tiers[:, None, :]


class GeoTeaserSettings(SkipGramSettings):
    teaser_radius_km: float = Field(gt=0, description="A place this close to a visit is near.")
    teaser_weight: float = Field(ge=0, description="The weight of the geographic ranking.")


class GeoTeaser(SkipGram):
    """Adds a weekday or weekend vector to each input, and ranks places by distance."""

    settings_class = GeoTeaserSettings
    default_settings = read_properties("embedding/fitted") | read_properties("embedding/GeoTeaser")
    search_space = read_properties("search/embedding/GeoTeaser")
    needs = ("timestamp", "coordinates")

    def __init__(
        self, data: TrainingData, size: int, settings: Mapping[str, Any], seed: int
    ) -> None:
        super().__init__(data, size, settings, seed)
        self.data = data
        self.radius_km, self.geo_weight = settings["teaser_radius_km"], settings["teaser_weight"]
        self.day_type = is_weekend(data.visits.clocks()[1]).astype(np.int64)
        weights = data.counts.sum(axis=0, dtype=np.float64) ** _FREQUENCY_POWER
        self.shares = weights / weights.sum()
        self.day_vectors, self.users = self.table(2), self.table(data.shape[0])

    def loss(self, rows: np.ndarray) -> torch.Tensor:
        """Return the weighted sum of the two parts."""
        centres, contexts, groups = self.context_pairs(rows)
        negatives = self.rng.choice(len(self.places), (groups, self.negatives), p=self.shares)
        inputs = embedding(self.tensor(self.place[centres]), self.places)
        inputs = inputs + embedding(self.tensor(self.day_type[centres]), self.day_vectors)
        temporal = grouped_loss(self, inputs, self.outputs, contexts, negatives)
        return temporal + self.geo_weight * self._geographic_loss(rows)

    def _geographic_loss(self, rows: np.ndarray) -> torch.Tensor:
        users, visited = self.data.visits.user[rows], self.place[rows, None]
        drawn = draw_unvisited(self.data.visited, users.repeat(_UNVISITED_PER_CHECKIN), self.rng)
        drawn, where = drawn.reshape(len(rows), -1), self.data.places.coordinates
        near = distance_km(where[visited], where[drawn]) < self.radius_km
        pairs = self.tensor(preference_pairs(near) & (drawn.min(axis=1) > 0)[:, None, None])
        places = embedding(self.tensor(np.hstack([visited, drawn])), self.places)
        scores = places @ embedding(self.tensor(users), self.users)[:, :, None]
        return (softplus(scores.transpose(1, 2) - scores) * pairs).sum() / pairs.sum().clamp(min=1)
