"""GETNext (Yang, Liu and Zhao, SIGIR 2022): a Transformer over a graph of all trajectories."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender
from torch import nn
from torch.nn.functional import cross_entropy, leaky_relu, mse_loss

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.columns import PLACE
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import (
    HAS_TARGET,
    LOCAL_TIMES,
    PLACES,
    STEPS,
)
from recbole_poi.models.causal import CausalScorer
from recbole_poi.models.sequential.layers import (
    Places,
    Time2Vec,
    TrajectoryTransformer,
    TransformerSettings,
    time_of_day,
    transitions,
    user_at_each_position,
)
from recbole_poi.ops.embedding import make_embedding
from recbole_poi.ops.sparse import SparseMatrix

_SLOTS = 48
_SLOPE = 0.2
_TIME_LOSS_WEIGHT = 10


class GETNext(CausalScorer, SequentialRecommender):
    """A place's vector is a graph convolution of its features, so there is no table of places."""

    settings_class = TransformerSettings
    default_settings = read_properties("model/GETNext")
    search_space = read_properties("search/GETNext")
    serves_new_users = False
    reads_query_time = False
    reads_trajectories = True
    trains_on_trajectories = True
    needs = ("coordinates", "categories")

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        size, small = config.embedding_size, config.embedding_size // 4
        self.places = Places(dataset.training.places)
        moves = transitions(dataset.training) + sp.eye_array(self.n_items)
        self.flow = sp.csr_array(sp.diags_array(1 / moves.sum(axis=1)) @ moves, dtype=np.float32)
        self.graph = SparseMatrix(self.flow)
        features = _node_features(dataset, self.places)
        self.features = SparseMatrix(features)

        self.first_layer = nn.Parameter(
            nn.init.xavier_uniform_(torch.empty(features.shape[1], size // 2))
        )
        self.graph_layers = nn.ModuleList([nn.Linear(size // 2, size), nn.Linear(size, size)])
        self.map_weights = nn.Parameter(torch.zeros(features.shape[1], 2))
        self.dropout = nn.Dropout(config.dropout_prob)

        self.user_embedding = make_embedding(dataset.user_num, size)
        self.category_embedding = make_embedding(self.places.n_categories, small)
        self.time_encoding = Time2Vec(small)
        self.who_and_where = nn.Linear(2 * size, 2 * size)
        self.when_and_what = nn.Linear(2 * small, 2 * small)
        width = 2 * (size + small)
        self.transformer = TrajectoryTransformer(width, config)
        self.place_head = nn.Linear(width, self.n_items)
        self.category_head = nn.Linear(width, self.places.n_categories)
        self.time_head = nn.Linear(width, 1)

    def place_vectors(self) -> torch.Tensor:
        """Convolve the places' features three times over the graph of transitions."""
        hidden = leaky_relu(self.graph(self.features(self.first_layer)), _SLOPE)
        hidden = leaky_relu(self.graph_layers[0](self.graph(hidden)), _SLOPE)
        return self.graph_layers[1](self.graph(self.dropout(hidden)))

    def encode(self, interaction: Interaction) -> torch.Tensor:
        """Return the Transformer's state at each position."""
        places = interaction[PLACES]
        user = user_at_each_position(self.user_embedding, interaction)
        where = nn.functional.embedding(places, self.place_vectors())
        when = self.time_encoding(time_of_day(interaction[LOCAL_TIMES], _SLOTS) / _SLOTS)
        what = self.category_embedding(self.places.category[places])
        halves = [
            self.who_and_where(torch.cat([user, where], dim=2)),
            self.when_and_what(torch.cat([when, what], dim=2)),
        ]
        return self.transformer(leaky_relu(torch.cat(halves, dim=2), _SLOPE), interaction[STEPS])

    def logits(self, interaction: Interaction, wanted: torch.Tensor) -> torch.Tensor:
        """Score every place after each wanted position."""
        return self._place_logits(self.encode(interaction)[wanted], interaction[PLACES][wanted])

    def calculate_loss(self, interaction: Interaction) -> torch.Tensor:
        """Add the losses of the next place, its category and its time of day."""
        wanted, targets = interaction[HAS_TARGET], interaction[PLACE]
        states = self.encode(interaction)
        loss = cross_entropy(
            self._place_logits(states[wanted], interaction[PLACES][wanted]), targets
        )
        loss = loss + cross_entropy(
            self.category_head(states[wanted]), self.places.category[targets]
        )
        has_next = wanted[:, :-1] & (interaction[PLACES][:, 1:] > 0)
        next_slot = time_of_day(interaction[LOCAL_TIMES][:, 1:][has_next], _SLOTS) / _SLOTS
        errors = mse_loss(
            self.time_head(states[:, :-1][has_next])[:, 0], next_slot, reduction="sum"
        )
        return loss + _TIME_LOSS_WEIGHT * errors / max(len(next_slot), 1)

    def _place_logits(self, states: torch.Tensor, current: torch.Tensor) -> torch.Tensor:
        """Add the current places' rows of the transition attention map to the head's scores."""
        source, destination = self.features(self.map_weights).T
        attention = leaky_relu(source[current, None] + destination, _SLOPE)
        flow = torch.from_numpy(self.flow[current.cpu().numpy()].toarray()).to(states.device)
        return torch.addcmul(self.place_head(states), attention, flow.add_(1))


def _node_features(dataset: PlaceDataset, places: Places) -> sp.csr_array:
    """Return each place's category, and its standardised log count of visits and position."""
    numbers = np.column_stack([np.log1p(dataset.training.counts.sum(axis=0)), places.points])
    numbers = (numbers - numbers.mean(axis=0)) / np.maximum(numbers.std(axis=0), 1e-6)
    category = sp.eye_array(places.n_categories, format="csr")[places.category.numpy()]
    return sp.hstack([category, sp.csr_array(numbers)], format="csr")
