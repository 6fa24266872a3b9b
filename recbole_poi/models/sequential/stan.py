"""STAN (Luo, Liu and Liu, WWW 2021): attention that is biased by gaps in time and space."""

from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender
from torch import nn

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import (
    LOCAL_TIMES,
    PLACES,
    QUERY_TIMES,
    TIMES,
)
from recbole_poi.models.causal import CausalScorer
from recbole_poi.models.sequential.layers import (
    NetworkSettings,
    Places,
    hour_of_week,
    steps_back,
    user_at_each_position,
)
from recbole_poi.ops.embedding import make_embedding


class STAN(CausalScorer, SequentialRecommender):
    """The paper's interpolated gap vectors are only ever summed, so each is a line here."""

    settings_class = NetworkSettings
    default_settings = read_properties("model/STAN")
    search_space = read_properties("search/STAN")
    serves_new_users = False
    reads_query_time = True
    needs = ("coordinates",)
    place_tables = ("item_embedding", "candidate_embedding")
    cases_per_block = 8  # Each holds a score for every position and place.

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        size = config.embedding_size
        self.places = Places(dataset.training.places)
        self.widest_km = max(float(2 * self.places.points.norm(dim=1).max()), 1.0)
        self.longest_gap = max(int(np.ptp(dataset.training.visits.clocks()[0])), 1)
        self.item_embedding = make_embedding(self.n_items, size)
        self.candidate_embedding = make_embedding(self.n_items, size)
        self.user_embedding = make_embedding(dataset.user_num, size)
        self.hour_embedding = make_embedding(7 * 24 + 1, size)
        self.projections = nn.Linear(size, 3 * size, bias=False)
        self.dropout = nn.Dropout(config.dropout_prob)
        # The weights of the distance and of the time gap, in the first layer and in the second.
        self.slopes = nn.Parameter(torch.zeros(2, 2))
        self.position_weights = nn.Parameter(1 / torch.arange(1.0, self.max_seq_length + 1))

    def encode(self, interaction: Interaction) -> torch.Tensor:
        """Return the first layer's state at each position."""
        places, times = interaction[PLACES], interaction[TIMES]
        tokens = self.item_embedding(places) + user_at_each_position(
            self.user_embedding, interaction
        )
        tokens = tokens + self.hour_embedding(hour_of_week(interaction[LOCAL_TIMES]) + 1)
        query, key, value = self.projections(self.dropout(tokens)).chunk(3, dim=2)
        per_km, per_second = self._slopes(0)
        gaps = per_km * self.places.distances(places, places)
        gaps = gaps + per_second * (times[:, :, None] - times[:, None]).clamp(min=0)
        attention = (query @ key.mT + gaps).masked_fill(steps_back(places) < 0, -torch.inf)
        return self.dropout(attention.softmax(dim=2) @ value)

    def logits(self, interaction: Interaction, wanted: torch.Tensor) -> torch.Tensor:
        """Sum each candidate's match with each earlier position, scaled by their gaps."""
        places, states = interaction[PLACES], self.encode(interaction)
        candidates = self.candidate_embedding.weight
        per_km, per_second = self._slopes(1)
        back = steps_back(places)
        weights = torch.where(back >= 0, self.position_weights[back], 0)
        waited = (interaction[QUERY_TIMES][:, :, None] - interaction[TIMES][:, None]).clamp(min=0)
        by_time = ((weights * (1 + per_second * waited)) @ states)[wanted] @ candidates.T
        by_distance = [
            weights[rows] @ ((own @ candidates.T) * self.places.distances(visited))
            for rows, own, visited in zip(wanted, states, places, strict=True)
        ]
        return by_time + per_km * torch.cat(by_distance)

    def _slopes(self, layer: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Return a layer's weights for a kilometre and a second. Each stands for a vector's sum."""
        of_distance, of_time = self.slopes[layer] * self.item_embedding.embedding_dim
        return of_distance / self.widest_km, of_time / self.longest_gap
