"""PRME-G (Feng et al., IJCAI 2015): distances in a space of tastes and a space of moves."""

from typing import Any

import torch
from pydantic import Field
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender
from torch.nn.functional import softplus

from recbole_poi.config.schema import Settings
from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.columns import PLACE
from recbole_poi.data.visits import HOUR
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import (
    HAS_TARGET,
    NEGATIVE,
    PLACES,
    QUERY_TIMES,
    TIMES,
)
from recbole_poi.models.causal import CausalScorer
from recbole_poi.models.sequential.layers import (
    Places,
    user_at_each_position,
)
from recbole_poi.ops.embedding import make_embedding

_DISTANCE_POWER = 0.25


class PRMESettings(Settings):
    embedding_size: int = Field(ge=1, description="The dimensions of each space.")
    taste_share: float = Field(ge=0, le=1, description="Alpha: the weight of the user's distance.")
    max_gap_hours: float = Field(
        gt=0, description="After a longer wait, only that distance counts."
    )
    penalty: float = Field(ge=0, description="The L2 penalty of the vectors in a step.")


class PRME(CausalScorer, SequentialRecommender):
    """The wait is known only where the protocol gives the time of the visit."""

    settings_class = PRMESettings
    default_settings = read_properties("model/PRME")
    search_space = read_properties("search/PRME")
    serves_new_users = False
    reads_query_time = True
    needs = ("coordinates",)
    loss_type = "BPR"
    place_tables = ("item_embedding", "move_embedding")

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        self.taste_share, self.penalty = config.taste_share, config.penalty
        self.max_gap = config.max_gap_hours * HOUR
        self.places = Places(dataset.training.places)
        self.user_embedding = make_embedding(dataset.user_num, config.embedding_size)
        self.item_embedding = make_embedding(self.n_items, config.embedding_size)
        self.move_embedding = make_embedding(self.n_items, config.embedding_size)

    def encode(self, interaction: Interaction) -> torch.Tensor:
        """Return the user's point beside the current place's."""
        user = user_at_each_position(self.user_embedding, interaction)
        return torch.cat([user, self.move_embedding(interaction[PLACES])], dim=2)

    def logits(self, interaction: Interaction, wanted: torch.Tensor) -> torch.Tensor:
        """Return minus the distance to every place."""
        user, current = self.encode(interaction)[wanted].chunk(2, dim=1)
        taste = torch.cdist(user, self.item_embedding.weight).square()
        move = torch.cdist(current, self.move_embedding.weight).square()
        km = self.places.distances(interaction[PLACES][wanted])
        return -self._distance(taste, move, km, self._is_recent(interaction)[wanted][:, None])

    def calculate_loss(self, interaction: Interaction) -> torch.Tensor:
        """Return the BPR loss on the distances to the next place and to sampled ones."""
        wanted = interaction[HAS_TARGET]
        states = self.encode(interaction)[wanted]
        user, current = states.chunk(2, dim=1)
        places = torch.vstack([interaction[PLACE], interaction[NEGATIVE]])
        by_taste, by_move = self.item_embedding(places), self.move_embedding(places)
        points = self.places.points
        distance = self._distance(
            (by_taste - user).square().sum(dim=2),
            (by_move - current).square().sum(dim=2),
            (points[places] - points[interaction[PLACES][wanted]]).norm(dim=2),
            self._is_recent(interaction)[wanted],
        )
        size = sum(vectors.square().sum(dim=-1).mean() for vectors in (states, by_taste, by_move))
        return softplus(distance[0] - distance[1:]).mean() + self.penalty * size

    def _is_recent(self, interaction: Interaction) -> torch.Tensor:
        return interaction[QUERY_TIMES] - interaction[TIMES] <= self.max_gap

    def _distance(
        self, taste: torch.Tensor, move: torch.Tensor, km: torch.Tensor, is_recent: torch.Tensor
    ) -> torch.Tensor:
        both = self.taste_share * taste + (1 - self.taste_share) * move
        return torch.where(is_recent, both * (1 + km) ** _DISTANCE_POWER, taste)
