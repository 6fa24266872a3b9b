"""ST-RNN (Liu et al., AAAI 2016): a recurrence with matrices for each time gap and distance."""

from typing import Any

import numpy as np
import torch
from pydantic import Field
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender
from torch.nn.functional import embedding

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.columns import USER
from recbole_poi.data.visits import HOUR
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import PLACES, TIMES
from recbole_poi.models.causal import Causal, CausalSettings
from recbole_poi.ops.embedding import make_embedding

_DISTANCE_EDGES_KM = np.array([0, 0.5, 1, 2, 5, 10, 20, 50])
_TIME_EDGES = 7


def edge_weights(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return `[values, edges]` weights that interpolate linearly, and clamp past the last edge."""
    return np.stack([np.interp(values, edges, peak) for peak in np.eye(len(edges))], axis=1)


class STRNNSettings(CausalSettings):
    window_hours: float = Field(gt=0, description="Check-ins this recent enter the state directly.")


class STRNN(Causal, SequentialRecommender):
    """Scores `(h + user) . place`, where h sums the visits of the last `window_hours`.

    The paper measures gaps and distances from each candidate. Here they are measured from the
    latest check-in, so that one state scores all places and nothing of the target is used.
    """

    settings_class = STRNNSettings
    default_settings = read_properties("model/STRNN")
    search_space = read_properties("search/STRNN")
    serves_new_users = False
    reads_query_time = False
    needs = ("coordinates",)

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        size, self.loss_type = config.embedding_size, config.loss_type
        self.window = config.window_hours * HOUR
        self.points_km = dataset.training.places.points_km
        self.item_embedding = make_embedding(self.n_items, size)
        self.user_embedding = make_embedding(dataset.user_num, size)
        self.by_time = torch.nn.Parameter(torch.eye(size).repeat(_TIME_EDGES, 1, 1))
        self.by_distance = torch.nn.Parameter(torch.eye(size).repeat(len(_DISTANCE_EDGES_KM), 1, 1))
        self.recurrence = torch.nn.Linear(size, size, bias=False)
        self.first_state = torch.nn.Parameter(torch.zeros(size))
        self.dropout = torch.nn.Dropout(config.dropout_prob)

    def encode(self, interaction: Interaction) -> torch.Tensor:
        """Return h plus the user's vector at each position."""
        places, times = (interaction[name].cpu().numpy() for name in (PLACES, TIMES))
        n_cases, width = places.shape
        gaps = times[:, :, None] - times[:, None, :]
        inside = np.tri(width, dtype=bool) & (gaps < self.window) & (places > 0)[:, :, None]
        inputs = self._window_sums(interaction[PLACES], places, gaps, inside)

        # Each state continues from the last one before its window; 0 stands for the first state.
        previous = torch.from_numpy(inside.argmax(axis=2)).to(inputs.device)
        states = self.first_state.expand(n_cases, 1, -1)
        cases = torch.arange(n_cases, device=inputs.device)
        for position, own in enumerate(inputs.unbind(dim=1)):
            state = torch.sigmoid(own + self.recurrence(states[cases, previous[:, position]]))
            states = torch.cat([states, state[:, None]], dim=1)
        return states[:, 1:] + self.dropout(self.user_embedding(interaction[USER]))[:, None]

    def _window_sums(
        self, indices: torch.Tensor, places: np.ndarray, gaps: np.ndarray, inside: np.ndarray
    ) -> torch.Tensor:
        """Sum `S[distance] T[gap] q` over each position's window, interpolating vectors."""
        case, now, then = np.nonzero(inside)
        points = self.points_km[places]
        apart = np.linalg.norm(points[case, now] - points[case, then], axis=1)
        time_edges = np.linspace(0, self.window, _TIME_EDGES)
        weights = edge_weights(gaps[inside], time_edges), edge_weights(apart, _DISTANCE_EDGES_KM)
        for_time, for_distance = (torch.from_numpy(w).to(self.by_time) for w in weights)
        anchor, source = (
            torch.from_numpy(case * places.shape[1] + at).to(indices.device) for at in (now, then)
        )

        vectors = self.dropout(self.item_embedding(indices.flatten()))
        at_edges = torch.einsum("nd,ked->nke", vectors, self.by_time)
        timed = embedding(source, at_edges.flatten(1)).view(-1, *at_edges.shape[1:])
        spread = for_distance[:, :, None] * (for_time[:, None] @ timed)
        sums = spread.new_zeros(len(vectors), *spread.shape[1:]).index_add(0, anchor, spread)
        return torch.einsum("nkd,ked->ne", sums, self.by_distance).view(*places.shape, -1)
