"""PLSPL (Wu et al., TKDE 2020): long-term and short-term tastes, mixed for each user."""

from typing import Any

import torch
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender
from torch import nn

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.columns import USER
from recbole_poi.data.visits import weekday
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import (
    LOCAL_TIMES,
    PLACES,
)
from recbole_poi.models.causal import Causal
from recbole_poi.models.sequential.layers import (
    NetworkSettings,
    Places,
    steps_back,
    time_of_day,
    user_at_each_position,
    with_bias,
    with_one,
)
from recbole_poi.ops.embedding import make_embedding


class PLSPL(Causal, SequentialRecommender):
    """Attention over the user's check-ins, an LSTM over places, and one over categories."""

    settings_class = NetworkSettings
    default_settings = read_properties("model/PLSPL")
    search_space = read_properties("search/PLSPL")
    serves_new_users = False
    reads_query_time = False
    needs = ("categories",)

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        size, half, quarter = (config.embedding_size // part for part in (1, 2, 4))
        self.places = Places(dataset.training.places)
        self.item_embedding = make_embedding(self.n_items, size)
        self.category_embedding = make_embedding(self.places.n_categories, half)
        self.user_embedding = make_embedding(dataset.user_num, size)
        self.hour_embedding = nn.Embedding(24, quarter)
        self.day_embedding = nn.Embedding(7, quarter)
        self.attention = nn.Linear(2 * size, size)
        self.place_lstm = nn.LSTM(2 * size + quarter, size, batch_first=True)
        self.category_lstm = nn.LSTM(half + size + quarter, size, batch_first=True)
        self.heads = nn.ModuleList(
            nn.Linear(width, self.n_items) for width in (size, size, 2 * size)
        )
        self.shares = nn.Embedding.from_pretrained(
            torch.full((dataset.user_num, 2), 0.25), freeze=False
        )
        self.dropout = nn.Dropout(config.dropout_prob)

    def encode(self, interaction: Interaction) -> torch.Tensor:
        """Return the three modules' states, each times the user's own weight for it."""
        place = self.item_embedding(interaction[PLACES])
        category = self.category_embedding(self.places.category[interaction[PLACES]])
        hour = 0.1 * self.hour_embedding(time_of_day(interaction[LOCAL_TIMES], 24))
        day = 0.1 * self.day_embedding(weekday(interaction[LOCAL_TIMES]))
        user = user_at_each_position(self.user_embedding, interaction)

        checkins = self.dropout(torch.cat([place, category, hour, day], dim=2))
        appeal = (self.attention(checkins).relu() * user).sum(dim=2)
        weights = appeal[:, None].masked_fill(steps_back(place) < 0, -torch.inf).softmax(dim=2)
        modules = [
            self.place_lstm(self.dropout(torch.cat([place, user, hour], dim=2)))[0],
            self.category_lstm(self.dropout(torch.cat([category, user, hour], dim=2)))[0],
            weights @ checkins,
        ]
        first, second = self.shares(interaction[USER]).T[:, :, None, None]
        mixed = zip([first, second, 1 - first - second], modules, strict=True)
        return torch.cat([share * with_one(self.dropout(own)) for share, own in mixed], dim=2)

    def output_table(self) -> torch.Tensor:
        """Return the three modules' output layers, side by side."""
        return torch.cat([with_bias(head) for head in self.heads], dim=1)
