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

    def __init__(self, size: int, n_gaps: int) -> None:
        super().__init__()
        self.frequencies = nn.Parameter(torch.linspace(0, -4, _FREQUENCIES).repeat(n_gaps, 1))
        self.phases = nn.Parameter(torch.zeros(n_gaps, _FREQUENCIES))
        self.key = nn.Linear(size, size)
        self.value = nn.Linear(size, size)
        # A code's linear layer and the key's or the value's own are one product.
        self.code_key = nn.Parameter(
            0.02 * torch.randn(_HEADS, size // _HEADS, n_gaps * _FREQUENCIES)
        )
        self.code_value = nn.Parameter(
            0.02 * torch.randn(_HEADS, n_gaps * _FREQUENCIES, size // _HEADS)
        )

    def forward(
        self, queries: torch.Tensor, nodes: torch.Tensor, members: torch.Tensor, gaps: torch.Tensor
    ) -> torch.Tensor:
        """Pool, for each query, its `members` of `nodes`, where -1 is no member.

        `gaps` is `[queries, members, n_gaps]`.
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

    def own_before(self, users: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each user's last trajectory that ended before a time, and how many did."""
        first = np.searchsorted(self.user, users)
        stop = np.searchsorted((self.user << 34) + self.end, (users << 34) + times)
        return stop - 1, stop - first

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
    trains_on_trajectories = True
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
        self.over_checkins, self.over_trajectories = GapAttention(width, 2), GapAttention(width, 3)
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

    def train(self, mode: bool = True) -> STHGCN:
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

        in_window, stored = self._neighbours(users, places, times, steps, position, members)
        needed, copies = stored.unique(return_inverse=True)
        stored_vectors, stored_centres = (own[needed] for own in self._training_trajectories())
        neighbours = torch.where(stored >= 0, copies + len(rows), in_window)
        gaps = _gaps(centres, torch.cat([centres, stored_centres])[neighbours])
        is_others = torch.arange(stored.shape[1], device=rows.device) >= self.n_own
        # The kind of a neighbour joins the codes of its gaps.
        gaps = torch.cat([gaps, is_others.expand_as(stored)[..., None]], dim=2)
        nodes = torch.cat([vectors, stored_vectors])
        pooled = self.over_trajectories(self.second_query(vectors), nodes, neighbours, gaps)
        states = vectors.new_zeros(*is_real.shape, vectors.shape[1])
        states[is_real] = self.second_output((pooled + self.skip(vectors)) / 2)
        return with_one(states)

    def output_table(self) -> torch.Tensor:
        """Return each place's output weights and its bias."""
        return with_bias(self.output)

    def _neighbours(
        self,
        users: torch.Tensor,
        places: torch.Tensor,
        times: torch.Tensor,
        steps: torch.Tensor,
        position: torch.Tensor,
        members: torch.Tensor,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return each query's own and then others' neighbours, as rows here or as stored ones.

        The user's own are those in the window, and then the training ones from before it.
        """
        rows = torch.arange(len(places), device=places.device)
        trajectory = (steps == 0).cumsum(0) - 1
        last_row = trajectory.bincount().cumsum(0) - 1
        n_in_window = trajectory - trajectory[rows - position]
        own = _latest(trajectory - 1, n_in_window, self.n_own)
        in_window = torch.where(own >= 0, last_row[own], -1)

        user, began, window_began, visited = (
            values.cpu().numpy()
            for values in (
                users,
                times[rows - steps],
                times[rows - position],
                places[members] * (members >= 0),
            )
        )
        last, n_stored, others = (
            torch.from_numpy(values).to(rows.device)
            for values in (
                *self.similar.own_before(user, window_began),
                self.similar.find(visited, user, began, self.n_others),
            )
        )
        earlier = _latest(last + n_in_window, n_stored + n_in_window, self.n_own)
        stored = torch.cat([earlier.masked_fill(own >= 0, -1), others], dim=1)
        return nn.functional.pad(in_window, (0, self.n_others), value=-1), stored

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
                    torch.from_numpy(own).to(self.first_query.device)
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
