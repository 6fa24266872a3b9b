"""STHGCN (Yan et al., SIGIR 2023): attention over check-ins, and then over trajectories."""

from typing import Any

import numpy as np
import torch
from pydantic import Field
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender
from torch import nn

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.columns import USER
from recbole_poi.data.training import TrainingData
from recbole_poi.data.visits import HOUR, weekday
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import (
    LOCAL_TIMES,
    PLACES,
    STEPS,
    TIMES,
)
from recbole_poi.models.causal import Causal
from recbole_poi.models.sequential.layers import (
    NetworkSettings,
    Places,
    time_of_day,
    with_bias,
    with_one,
)
from recbole_poi.ops.indexing import count_matrix, slices

_HEADS = 4
_FREQUENCIES = 8
_CHECKINS_PER_TRAJECTORY = 16
_MIN_JACCARD = 0.005
_TRAJECTORIES_PER_BLOCK = 4096


class STHGCNSettings(NetworkSettings):
    own_neighbours: int = Field(ge=1, description="The user's latest trajectories that are read.")
    other_neighbours: int = Field(ge=1, description="Other users' most similar ones.")


class GapAttention(nn.Module):
    """Attention over some nodes, whose messages carry codes of the gaps in hours and kilometres."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.frequencies = nn.Parameter(torch.linspace(0, -4, _FREQUENCIES).repeat(2, 1))
        self.phases = nn.Parameter(torch.zeros(2, _FREQUENCIES))
        self.key = nn.Linear(size, size)
        self.value = nn.Linear(size, size)
        # A code's linear layer and the key's or the value's own are one product.
        self.code_key = nn.Parameter(0.02 * torch.randn(_HEADS, size // _HEADS, 2 * _FREQUENCIES))
        self.code_value = nn.Parameter(0.02 * torch.randn(_HEADS, 2 * _FREQUENCIES, size // _HEADS))

    def forward(
        self, queries: torch.Tensor, nodes: torch.Tensor, members: torch.Tensor, gaps: torch.Tensor
    ) -> torch.Tensor:
        """Pool, for each query, its `members` of `nodes`, where -1 is no member.

        `gaps` is `[queries, members, 2]`.
        """
        queries = queries.unflatten(1, (_HEADS, -1))
        codes = (gaps[..., None] * 10**self.frequencies + self.phases).cos().flatten(2)
        key, value = (
            nn.functional.embedding(members.clamp(min=0), layer(nodes)).unflatten(2, (_HEADS, -1))
            for layer in (self.key, self.value)
        )
        match = (queries[:, None] * key).sum(dim=3).mT
        match = match + torch.einsum("qhd,hdc->qhc", queries, self.code_key) @ codes.mT
        is_member = members[:, None] >= 0
        weights = (match / queries.shape[2] ** 0.5).masked_fill(~is_member, -1e9).softmax(dim=2)
        weights = weights * is_member
        pooled = (weights.mT[..., None] * value).sum(dim=1)
        return (pooled + torch.einsum("qhc,hcd->qhd", weights @ codes, self.code_value)).flatten(1)


class SimilarTrajectories:
    """Finds the training trajectories of other users that share places with a query's."""

    def __init__(self, data: TrainingData) -> None:
        visits = data.visits
        starts, trajectory = np.unique(visits.trajectory_start, return_inverse=True)
        self.last_row = np.r_[starts[1:], len(visits)] - 1
        self.user, self.end = visits.user[starts], visits.clocks()[0][self.last_row]
        self.by_place = count_matrix(
            visits.place, trajectory, (len(data.places), len(starts))
        ).sign()
        self.n_places = self.by_place.sum(axis=0)

    def find(
        self, places: np.ndarray, users: np.ndarray, began: np.ndarray, count: int
    ) -> np.ndarray:
        """Return the `[queries, count]` most alike that ended before each began, or else -1."""
        query, at = places.nonzero()
        own = count_matrix(query, places[query, at], (len(places), self.by_place.shape[0])).sign()
        shared = (own @ self.by_place).tocoo()
        query, other = shared.coords
        jaccard = shared.data / (np.diff(own.indptr)[query] + self.n_places[other] - shared.data)
        fits = (self.end[other] < began[query]) & (self.user[other] != users[query])
        fits &= jaccard >= _MIN_JACCARD
        query, other, jaccard = query[fits], other[fits], jaccard[fits]
        order = np.lexsort((-self.end[other], -jaccard, query))
        query, other = query[order], other[order]
        rank = np.arange(len(query)) - np.searchsorted(query, query)
        found = np.full((len(places), count), -1)
        found[query[rank < count], rank[rank < count]] = other[rank < count]
        return found


class STHGCN(Causal, SequentialRecommender):
    """Every position is a query: its trajectory, cut after it."""

    settings_class = STHGCNSettings
    default_settings = read_properties("model/STHGCN")
    search_space = read_properties("search/STHGCN")
    serves_new_users = False
    reads_query_time = False
    reads_trajectories = True
    needs = ("coordinates", "categories")

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        size, width = config.embedding_size, 3 * config.embedding_size
        self.n_own, self.n_others = config.own_neighbours, config.other_neighbours
        self.visits = dataset.training.visits
        self.similar = SimilarTrajectories(dataset.training)
        self.places = Places(dataset.training.places)
        self.item_embedding = nn.Embedding(self.n_items, size, padding_idx=0)
        self.user_embedding = nn.Embedding(dataset.user_num, size)
        self.category_embedding = nn.Embedding(self.places.n_categories, size // 2)
        self.day_embedding = nn.Embedding(7, size // 4)
        self.hour_embedding = nn.Embedding(24, size // 4)

        self.first_query = nn.Parameter(0.1 * torch.randn(1, width))
        self.over_checkins, self.over_trajectories = GapAttention(width), GapAttention(width)
        self.kinds = nn.Parameter(torch.zeros(2, width))
        self.second_query, self.skip = nn.Linear(width, width), nn.Linear(width, width)
        self.first_output, self.second_output = (
            nn.Sequential(
                nn.Linear(width, width),
                nn.LayerNorm(width),
                nn.RReLU(),
                nn.Dropout(config.dropout_prob),
            )
            for _ in range(2)
        )
        self.output = nn.Linear(width, self.n_items)
        self._stored: tuple[torch.Tensor, torch.Tensor] | None = None

    def train(self, mode: bool = True) -> "STHGCN":
        """Have other users' trajectories encoded again, for each epoch and each evaluation."""
        self._stored = None
        return super().train(mode)

    def encode(self, interaction: Interaction) -> torch.Tensor:
        """Return the second layer's vector of each position's trajectory so far."""
        is_real = interaction[PLACES] > 0
        case, position = is_real.nonzero().T
        users = interaction[USER][case]
        places, times, local_times, steps = (
            interaction[name][is_real] for name in (PLACES, TIMES, LOCAL_TIMES, STEPS)
        )
        rows = torch.arange(len(places), device=places.device)
        members = _latest(rows, steps + 1, _CHECKINS_PER_TRAJECTORY)
        vectors, centres = self._first_layer(users, places, times, local_times, members)

        trajectory = (steps == 0).cumsum(0) - 1
        last_row = trajectory.bincount().cumsum(0) - 1
        own = _latest(trajectory - 1, trajectory - trajectory[rows - position], self.n_own)
        own = torch.where(own >= 0, last_row[own], -1)
        asked = torch.where(members >= 0, places[members], 0), users, times[rows - steps]
        found = self.similar.find(*(values.cpu().numpy() for values in asked), self.n_others)  # type: ignore[call-arg, arg-type]
        needed, others = torch.from_numpy(found).to(rows.device).unique(return_inverse=True)
        others = torch.where(needed[others] >= 0, others + len(rows), -1)
        stored_vectors, stored_centres = self._training_trajectories()

        neighbours = torch.cat([own, others], dim=1)
        nodes = torch.cat([vectors + self.kinds[0], stored_vectors[needed] + self.kinds[1]])
        gaps = _gaps(centres, torch.cat([centres, stored_centres[needed]])[neighbours])
        pooled = self.over_trajectories(self.second_query(vectors), nodes, neighbours, gaps)
        states = vectors.new_zeros(*is_real.shape, vectors.shape[1])
        states[is_real] = self.second_output((pooled + self.skip(vectors)) / 2)
        return with_one(states)

    def output_table(self) -> torch.Tensor:
        """Return each place's output weights and its bias."""
        return with_bias(self.output)

    def _first_layer(
        self,
        users: torch.Tensor,
        places: torch.Tensor,
        times: torch.Tensor,
        local_times: torch.Tensor,
        members: torch.Tensor,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Pool each row of `members`, latest first. Also return their mean hours and positions."""
        parts = [
            self.user_embedding(users),
            self.item_embedding(places),
            self.category_embedding(self.places.category[places]),
            self.day_embedding(weekday(local_times)),
            self.hour_embedding(time_of_day(local_times, 24)),
        ]
        hours = times.double()[:, None] / HOUR
        moments = torch.cat([hours, self.places.points[places].double()], dim=1)[members]
        query = self.first_query.expand(len(members), -1)
        gaps = _gaps(moments[:, 0], moments)
        pooled = self.over_checkins(query, torch.cat(parts, dim=1), members, gaps)
        is_member = (members >= 0)[..., None]
        return self.first_output(pooled + query), (moments * is_member).sum(1) / is_member.sum(1)

    @torch.no_grad()
    def _training_trajectories(self) -> tuple[torch.Tensor, torch.Tensor]:
        if self._stored is None:
            visits, blocks = self.visits, []
            for block in slices(len(self.similar.last_row), _TRAJECTORIES_PER_BLOCK):
                last = self.similar.last_row[block]
                first = visits.trajectory_start[last]
                rows = slice(first[0], last[-1] + 1)
                columns = [own[rows] for own in (visits.user, visits.place, *visits.clocks())]
                *checkins, ends, counts = (
                    torch.from_numpy(own).to(self.kinds.device)
                    for own in (*columns, last - first[0], last - first + 1)
                )
                members = _latest(ends, counts, _CHECKINS_PER_TRAJECTORY)
                blocks.append(self._first_layer(*checkins, members))  # type: ignore[call-arg]
            vectors, centres = zip(*blocks, strict=True)
            self._stored = torch.cat(vectors), torch.cat(centres)
        return self._stored


def _latest(last: torch.Tensor, available: torch.Tensor, count: int) -> torch.Tensor:
    """Return `[rows, count]` indices that count down from `last`, and then -1."""
    back = torch.arange(count, device=last.device)
    return torch.where(back < available[:, None], last[:, None] - back, -1)


def _gaps(own: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    """Return the hours and the kilometres between `[rows, 4]` and `[rows, members, 4]` moments."""
    apart = own[:, None] - others
    return torch.stack([apart[..., 0], apart[..., 1:].norm(dim=2)], dim=2).float()
