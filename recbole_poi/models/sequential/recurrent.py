"""The plain GRU and LSTM recommenders of the CAPE paper."""

from typing import Any

import torch
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import PLACES
from recbole_poi.models.causal import Causal, CausalSettings
from recbole_poi.ops.embedding import make_embedding


class Recurrent(Causal, SequentialRecommender):
    """One recurrent layer as wide as the place vectors, which also serve as its output table."""

    settings_class = CausalSettings
    default_settings = read_properties("model/Recurrent")
    search_space = read_properties("search/Recurrent")
    serves_new_users = True
    reads_query_time = False
    cell: type[torch.nn.GRU] | type[torch.nn.LSTM]

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        size, self.loss_type = config.embedding_size, config.loss_type
        self.item_embedding = make_embedding(self.n_items, size)
        self.dropout = torch.nn.Dropout(config.dropout_prob)
        self.layer = self.cell(size, size, batch_first=True)
        self.projection = torch.nn.Linear(size, size)

    def encode(self, interaction: Interaction) -> torch.Tensor:
        """Return the projected hidden state at each position."""
        hidden, _ = self.layer(self.dropout(self.item_embedding(interaction[PLACES])))
        return self.projection(self.dropout(hidden))


class GRU(Recurrent):
    """With GRU cells."""

    cell = torch.nn.GRU


class LSTM(Recurrent):
    """With LSTM cells."""

    cell = torch.nn.LSTM
