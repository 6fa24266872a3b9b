"""STELLAR (Zhao et al., AAAI 2016): user, last place and time, as a pairwise factorisation."""

from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.visits import DAY, HOUR, is_weekend
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import PLACES, QUERY_TIMES, TIMES
from recbole_poi.models.causal import Causal, CausalSettings
from recbole_poi.models.sequential.layers import local_query_times, user_at_each_position
from recbole_poi.ops.embedding import make_embedding

_SLOT_STARTS = (3, 6, 11, 15)
_TIME_IDS = 96
_FULL_WEIGHT_HOURS = 4


def time_ids(local_time: np.ndarray) -> np.ndarray:
    """Return 8 x month + 4 x weekend + slot of the day, where January is 0."""
    month = local_time.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64) % 12
    slot = (np.digitize(local_time % DAY // HOUR, _SLOT_STARTS) - 1) % len(_SLOT_STARTS)
    return 8 * month + 4 * is_weekend(local_time) + slot


def interval_weight(hours: torch.Tensor) -> torch.Tensor:
    """Return 1 up to four hours, falling towards a half after that."""
    return 0.5 + 2 / hours.clamp(min=_FULL_WEIGHT_HOURS)


class STELLAR(Causal, SequentialRecommender):
    """Scores `U . L1 + w * L2(last) . L2 + T . L3`. Factors may be negative, as vectors are."""

    settings_class = CausalSettings
    default_settings = read_properties("model/STELLAR")
    search_space = read_properties("search/STELLAR")
    serves_new_users = False
    reads_query_time = True
    place_tables = ("for_user", "for_place", "for_time")

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        size, self.loss_type = config.embedding_size, config.loss_type
        self.for_user, self.for_place, self.for_time = (
            make_embedding(self.n_items, size) for _ in self.place_tables
        )
        self.user_embedding = make_embedding(dataset.user_num, size)
        self.time_embedding = torch.nn.Embedding(_TIME_IDS, size)
        torch.nn.init.zeros_(self.time_embedding.weight)  # A month that training lacks adds 0.
        self.dropout = torch.nn.Dropout(config.dropout_prob)

    def encode(self, interaction: Interaction) -> torch.Tensor:
        """Return the three left-hand factors side by side."""
        wait = interaction[QUERY_TIMES] - interaction[TIMES]
        ids = time_ids(local_query_times(interaction).cpu().numpy())
        time = self.time_embedding(torch.from_numpy(ids).to(wait.device))
        last = interval_weight(wait / HOUR)[:, :, None] * self.for_place(interaction[PLACES])
        user = user_at_each_position(self.user_embedding, interaction)
        return self.dropout(torch.cat([user, last, time], dim=2))

    def output_table(self) -> torch.Tensor:
        """Return each place's three vectors side by side."""
        return torch.cat([getattr(self, name).weight for name in self.place_tables], dim=1)
