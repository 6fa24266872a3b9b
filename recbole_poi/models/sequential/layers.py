"""What next-place models share: encodings of time, distances, transitions and attention."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import Field
from recbole.data.interaction import Interaction
from torch import nn
from torch.nn.functional import pad

from recbole_poi.config.schema import Settings
from recbole_poi.data.catalogue import Catalogue
from recbole_poi.data.columns import USER
from recbole_poi.data.training import TrainingData
from recbole_poi.data.visits import DAY, HOUR, weekday
from recbole_poi.host.queries import LOCAL_TIMES, QUERY_TIMES, TIMES
from recbole_poi.ops.indexing import count_matrix


class NetworkSettings(Settings):
    embedding_size: int = Field(ge=4, multiple_of=4, description="The length of a place's vector.")
    dropout_prob: float = Field(ge=0, lt=1, description="The share of activations dropped.")
    plateau_decay: float = Field(
        0.2, gt=0, le=1, description="Multiplies the rate after a validation with no gain."
    )


class TransformerSettings(NetworkSettings):
    n_layers: int = Field(ge=1, description="Transformer layers, each with two heads.")
    inner_size: int = Field(ge=1, description="The width of their feed-forward networks.")


class Places(nn.Module):
    """The places' positions and first categories, on the model's device.

    Attributes:
        points: `[places, 3]` positions in kilometres. A place with none is put at the centre.
        category: Each place's first category from 1, or 0 if it has none.
        n_categories: How many there are, counting 0.
    """

    points: torch.Tensor
    category: torch.Tensor

    def __init__(self, places: Catalogue) -> None:
        super().__init__()
        is_known = ~np.isnan(places.coordinates[:, :1])
        centre = places.points_km[is_known[:, 0]].mean(axis=0) if is_known.any() else 0
        points = np.where(is_known, places.points_km - centre, 0)
        number = {name: index for index, name in enumerate(places.category_names, 1)}
        category = [number[names[0]] if names else 0 for names in places.categories]
        self.n_categories = len(number) + 1
        self.register_buffer("points", torch.from_numpy(points).float(), persistent=False)
        self.register_buffer("category", torch.tensor(category), persistent=False)

    def distances(self, first: torch.Tensor, second: torch.Tensor | None = None) -> torch.Tensor:
        """Return the kilometres from each of the first places to each of the second, or to all."""
        others = self.points if second is None else self.points[second]
        return torch.cdist(self.points[first], others, compute_mode="donot_use_mm_for_euclid_dist")


class Time2Vec(nn.Module):
    """One learned line and the sines of several more (Kazemi et al., 2019)."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.lines = nn.Linear(1, size)
        for parameter in self.lines.parameters():
            nn.init.normal_(parameter)

    def forward(self, times: torch.Tensor) -> torch.Tensor:
        """Add a last axis with the encoding."""
        lines = self.lines(times[..., None])
        return torch.cat([lines[..., :1], lines[..., 1:].sin()], dim=-1)


class TrajectoryTransformer(nn.Module):
    """A Transformer in which a position sees only itself and its trajectory's earlier positions."""

    _HEADS = 2

    def __init__(self, size: int, config: TransformerSettings) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.dropout_prob)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                size, self._HEADS, config.inner_size, config.dropout_prob, batch_first=True
            )
            for _ in range(config.n_layers)
        )

    def forward(self, tokens: torch.Tensor, steps: torch.Tensor) -> torch.Tensor:
        """Encode `[cases, positions, size]` tokens, given each one's step in its trajectory."""
        size = tokens.shape[2]
        angles = steps[..., None] * 1e4 ** -(torch.arange(0, size, 2, device=steps.device) / size)
        states = self.dropout(tokens * size**0.5 + torch.cat([angles.sin(), angles.cos()], dim=2))
        back = steps_back(steps)
        is_hidden = ((back < 0) | (back > steps[..., None])).repeat_interleave(self._HEADS, dim=0)
        for layer in self.layers:
            states = layer(states, is_hidden)
        return states


def steps_back(sequences: torch.Tensor) -> torch.Tensor:
    """Return `[now, then]`: how far each position is behind each other. Later ones are below 0."""
    positions = torch.arange(sequences.shape[1], device=sequences.device)
    return positions[:, None] - positions


def time_of_day(local_time: torch.Tensor, slots: int) -> torch.Tensor:
    """Return which of a day's equal slots each time falls in."""
    return local_time % DAY * slots // DAY


def hour_of_week(local_time: torch.Tensor) -> torch.Tensor:
    """Return the hour from 0 to 167."""
    return 24 * weekday(local_time) + local_time // HOUR % 24


def local_query_times(interaction: Interaction) -> torch.Tensor:
    """Return, on the local clock, when the visit after each position is asked for."""
    return interaction[QUERY_TIMES] + interaction[LOCAL_TIMES] - interaction[TIMES]


def user_at_each_position(table: nn.Embedding, interaction: Interaction) -> torch.Tensor:
    """Return `[cases, positions, size]` copies of each case's user vector."""
    return table(interaction[USER])[:, None].expand(-1, interaction[TIMES].shape[1], -1)


def with_one(states: torch.Tensor) -> torch.Tensor:
    """Append a one to each state, for the bias of `with_bias`."""
    return pad(states, (0, 1), value=1.0)


def with_bias(layer: Any) -> torch.Tensor:
    """Return an output layer as a table, with its bias as the last column."""
    return torch.cat([layer.weight, layer.bias[:, None]], dim=1)


def transitions(data: TrainingData) -> sp.csr_array:
    """Return `[places, places]`: how often one directly follows another within a trajectory."""
    visits = data.visits
    rows = np.flatnonzero(visits.trajectory_start < np.arange(len(visits)))
    return count_matrix(visits.place[rows - 1], visits.place[rows], (len(data.places),) * 2)
