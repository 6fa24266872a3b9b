"""Flashback (Yang et al., IJCAI 2020): a recurrence that looks back at similar moments."""

import math
from typing import Any, Literal

import torch
from pydantic import Field
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.visits import DAY
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import PLACES, TIMES
from recbole_poi.models.causal import Causal, CausalSettings
from recbole_poi.models.sequential.layers import user_at_each_position, with_bias, with_one
from recbole_poi.ops.embedding import make_embedding

_CELLS = {"RNN": torch.nn.RNN, "GRU": torch.nn.GRU, "LSTM": torch.nn.LSTM}
_MIN_WEIGHT = 1e-10


def flashback_weights(
    gap_days: torch.Tensor, distance_km: torch.Tensor, *, time_decay: float, distance_decay: float
) -> torch.Tensor:
    """Return `[cases, now, then]` shares of each position's own and earlier states."""
    same_time_of_day = (1 + torch.cos(2 * math.pi * gap_days)) / 2
    decay = time_decay * gap_days.abs() + distance_decay * distance_km
    # Far smaller weights count for nothing, and would be slow denormal numbers.
    weights = (same_time_of_day * torch.exp(-decay.clamp(max=40)) + _MIN_WEIGHT).tril()
    return weights / weights.sum(dim=2, keepdim=True)


class FlashbackSettings(CausalSettings):
    cell: Literal["RNN", "GRU", "LSTM"] = Field(description="The recurrent layer.")
    time_decay: float = Field(ge=0, description="Alpha: how fast a state's weight falls, per day.")
    distance_decay: float = Field(ge=0, description="Beta: how fast it falls per kilometre.")


class Flashback(Causal, SequentialRecommender):
    """Averages past states by their nearness in time of day, date and space to the latest."""

    settings_class = FlashbackSettings
    default_settings = read_properties("model/Flashback")
    search_space = read_properties("search/Flashback")
    serves_new_users = False
    reads_query_time = False
    needs = ("coordinates",)
    positions: torch.Tensor

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        size, self.loss_type = config.embedding_size, config.loss_type
        self.decays = {name: config[name] for name in ("time_decay", "distance_decay")}
        self.item_embedding = make_embedding(self.n_items, size)
        self.user_embedding = make_embedding(dataset.user_num, size)
        self.layer = _CELLS[config.cell](size, size, batch_first=True)
        self.output = torch.nn.Linear(2 * size, self.n_items)
        self.dropout = torch.nn.Dropout(config.dropout_prob)
        positions = torch.from_numpy(dataset.training.places.points_km)
        self.register_buffer("positions", positions.float(), persistent=False)

    def encode(self, interaction: Interaction) -> torch.Tensor:
        """Return the averaged state, the user's vector and a one, for the bias, side by side."""
        places, times = interaction[PLACES], interaction[TIMES]
        hidden, _ = self.layer(self.dropout(self.item_embedding(places)))
        where = self.positions[places]
        apart = torch.cdist(where, where, compute_mode="donot_use_mm_for_euclid_dist")
        gap_days = (times[:, :, None] - times[:, None]) / DAY
        recalled = flashback_weights(gap_days, apart, **self.decays) @ hidden
        user = user_at_each_position(self.user_embedding, interaction)
        states = self.dropout(torch.cat([recalled, user], dim=2))
        return with_one(states)

    def output_table(self) -> torch.Tensor:
        """Return each place's output weights and its bias."""
        return with_bias(self.output)
