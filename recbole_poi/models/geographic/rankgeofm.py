"""Rank-GeoFM (Li et al., SIGIR 2015): factors of a place and of its neighbours, fitted to ranks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import Field
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import GeneralRecommender
from scipy.spatial import KDTree

from recbole_poi.config.schema import Settings
from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.catalogue import Catalogue
from recbole_poi.data.columns import PLACE, USER
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.traits import PlaceModel
from recbole_poi.ops.indexing import slices
from recbole_poi.ops.sparse import SparseMatrix

_MIN_KM = 0.5
_DRAWS = 32
_DRAWN, _IS_LOWER = "drawn_places", "has_fewer_visits"


class RankGeoFMSettings(Settings):
    embedding_size: int = Field(ge=1, description="Factors of each user and place.")
    neighbours: int = Field(ge=1, description="The nearest places that lend a place their factors.")
    margin: float = Field(gt=0, description="Epsilon: the lead that a more visited place needs.")
    max_norm: float = Field(gt=0, description="C: the greatest length of a vector of factors.")
    geo_weight: float = Field(ge=0, description="Alpha: the share of it for geographic factors.")


def neighbour_weights(places: Catalogue, count: int) -> sp.csr_array:
    """Weigh each place's nearest others by inverse distance, with rows that sum to one."""
    count = min(count + 1, len(places))
    apart, nearest = KDTree(places.points_km).query(places.points_km, range(1, count + 1))
    rows = np.broadcast_to(np.arange(len(places))[:, None], nearest.shape)
    is_known = ~np.isnan(places.coordinates[:, 0])
    is_neighbour = (nearest != rows) & is_known[rows] & is_known[nearest]
    weights = np.where(is_neighbour, 1 / np.maximum(apart, _MIN_KM), 0)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    return sp.csr_array(
        (weights.ravel(), (rows.ravel(), nearest.ravel())), shape=(len(places),) * 2
    )


class RankGeoFM(PlaceModel, GeneralRecommender):
    """A step mends the first wrongly ordered draw, weighted by the rank it implies (WARP)."""

    settings_class = RankGeoFMSettings
    default_settings = read_properties("model/RankGeoFM")
    search_space = read_properties("search/RankGeoFM")
    serves_new_users = False
    reads_query_time = False
    samples_negatives = False
    needs = ("coordinates",)

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        self.margin, self.max_norm = config.margin, config.max_norm
        self.geo_weight = config.geo_weight
        self.user_embedding, self.geo_embedding, self.item_embedding = (
            torch.nn.Embedding(rows, config.embedding_size)
            for rows in (self.n_users, self.n_users, self.n_items)
        )
        for table in self.parameters():
            torch.nn.init.normal_(table, std=0.01)
        self.nearby = SparseMatrix(neighbour_weights(dataset.training.places, config.neighbours))
        self._surroundings: torch.Tensor | None = None

    def train(self, mode: bool = True) -> RankGeoFM:
        """Have the neighbours' sums computed again, for each epoch and each evaluation."""
        self._surroundings = None
        return super().train(mode)

    def batches(self, dataset: PlaceDataset, rng: np.random.Generator) -> Iterator[Interaction]:
        """Yield each visited pair with some drawn places, marking those visited less often."""
        counts = dataset.training.counts.tocoo()
        order = rng.permutation(counts.nnz)
        for batch in slices(counts.nnz, dataset.config.train_batch_size):
            users, places = (index[order[batch]].astype(np.int64) for index in counts.coords)
            drawn = rng.integers(1, self.n_items, (len(users), _DRAWS))
            theirs = dataset.training.counts[users.repeat(_DRAWS), drawn.ravel()].reshape(
                drawn.shape
            )
            is_lower = theirs < counts.data[order[batch], None]
            fields = {USER: users, PLACE: places, _DRAWN: drawn, _IS_LOWER: is_lower}
            yield Interaction({name: torch.from_numpy(values) for name, values in fields.items()})

    def calculate_loss(self, interaction: Interaction) -> torch.Tensor:
        """Return the smoothed count of wrong orders, each weighted by a harmonic sum."""
        users, drawn = self._users(interaction), interaction[_DRAWN]
        own = (users * self._places(interaction[PLACE])).sum(dim=1)
        with torch.no_grad():
            rivals = (self._places(drawn) @ users[:, :, None])[:, :, 0]
            is_wrong = interaction[_IS_LOWER] & (rivals + self.margin > own[:, None])
            first = is_wrong.int().argmax(dim=1)
            rank = ((self.n_items - 1) // (first + 1)).float()
            harmonic = torch.digamma(rank + 1) + np.euler_gamma
        rival = (users * self._places(drawn.gather(1, first[:, None])[:, 0])).sum(dim=1)
        wrong = torch.sigmoid(rival + self.margin - own)
        return torch.where(is_wrong.any(dim=1), harmonic * wrong, 0).mean()

    @torch.no_grad()
    def after_step(self) -> None:
        """Shorten the vectors that have grown past their limits."""
        self.user_embedding.weight.renorm_(2, 0, self.max_norm)
        self.item_embedding.weight.renorm_(2, 0, self.max_norm)
        self.geo_embedding.weight.renorm_(2, 0, self.max_norm * self.geo_weight)

    def predict(self, interaction: Interaction) -> torch.Tensor:
        """Score one place for each case."""
        return (self._users(interaction) * self._places(interaction[PLACE])).sum(dim=1)

    def full_sort_predict(self, interaction: Interaction) -> torch.Tensor:
        """Score every place."""
        users = self._users(interaction)
        return users @ self._places(torch.arange(self.n_items, device=users.device)).T

    def _users(self, interaction: Interaction) -> torch.Tensor:
        users = interaction[USER]
        return torch.cat([self.user_embedding(users), self.geo_embedding(users)], dim=-1)

    def _places(self, places: torch.Tensor) -> torch.Tensor:
        if self._surroundings is None:
            self._surroundings = self.nearby(self.item_embedding.weight.detach())
        return torch.cat([self.item_embedding(places), self._surroundings[places]], dim=-1)
