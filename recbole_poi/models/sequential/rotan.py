"""ROTAN (Feng et al., KDD 2024): time as a rotation of two streams of check-ins."""

from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender
from torch import nn
from torch.nn.functional import cross_entropy

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.visits import weekday
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import (
    LOCAL_TIMES,
    PLACES,
    STEPS,
)
from recbole_poi.models.causal import Causal
from recbole_poi.models.sequential.layers import (
    Time2Vec,
    TrajectoryTransformer,
    TransformerSettings,
    local_query_times,
    time_of_day,
    user_at_each_position,
    with_bias,
    with_one,
)
from recbole_poi.ops.embedding import make_embedding

_SLOTS = 96
_QUADKEY_LEVEL, _GRAM = 25, 6
_STREAM_WEIGHTS = (0.7, 0.3)
_PRETRAINING_STEPS, _PRETRAINING_BATCH, _PRETRAINING_SLOTS = 300, 512, 24


def rotate(vectors: torch.Tensor, angles: torch.Tensor) -> torch.Tensor:
    """Turn the complex numbers whose real and imaginary parts are a vector's two halves."""
    real, imaginary = vectors.chunk(2, dim=-1)
    cosine, sine = angles.cos(), angles.sin()
    return torch.cat([real * cosine - imaginary * sine, real * sine + imaginary * cosine], dim=-1)


def quadkey_grams(coordinates: np.ndarray) -> np.ndarray:
    """Return `[places, grams]`: each run of six digits in a place's quadkey, as one number."""
    centre = np.nanmean(coordinates, axis=0)
    latitude, longitude = np.radians(np.where(np.isnan(coordinates), centre, coordinates)).T
    east = (longitude / np.pi + 1) / 2
    south = (1 - np.arcsinh(np.tan(latitude)) / np.pi) / 2
    tiles = 1 << _QUADKEY_LEVEL
    x, y = ((share * tiles).clip(0, tiles - 1).astype(np.int64)[:, None] for share in (east, south))
    bits = np.arange(_QUADKEY_LEVEL)[::-1]
    digits = (x >> bits & 1) + 2 * (y >> bits & 1)
    runs = np.lib.stride_tricks.sliding_window_view(digits, _GRAM, axis=1)
    return runs @ 4 ** np.arange(_GRAM)[::-1]


class TimeRotation(nn.Module):
    """Mixes a rotation by the time of day with one by the weekday."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.by_slot, self.by_day = Time2Vec(size // 2), Time2Vec(size // 2)
        self.scale = torch.pi * (size // 2) / 26

    def forward(self, vectors: torch.Tensor, local_time: torch.Tensor) -> torch.Tensor:
        """Rotate each vector by its own time."""
        slot = self.by_slot(time_of_day(local_time, _SLOTS) / _SLOTS) * self.scale
        day = self.by_day(weekday(local_time) / 7) * self.scale
        return 0.7 * rotate(vectors, slot) + 0.3 * rotate(vectors, day)


class Stream(nn.Module):
    """Rotates by each check-in's time, encodes, and rotates by the time that is asked about."""

    def __init__(self, config: Any, n_places: int) -> None:
        super().__init__()
        size = 2 * config.embedding_size
        self.then, self.asked = TimeRotation(size), TimeRotation(size)
        self.transformer = TrajectoryTransformer(size, config)
        self.head = nn.Linear(size + config.embedding_size, n_places)

    def forward(
        self, first: torch.Tensor, second: torch.Tensor, interaction: Interaction
    ) -> torch.Tensor:
        """Return the head's inputs, given the two halves of each token."""
        tokens = self.then(torch.cat([first, second], dim=2), interaction[LOCAL_TIMES])
        states = self.transformer(tokens, interaction[STEPS])
        return with_one(torch.cat([self.asked(states, local_query_times(interaction)), second], 2))


class ROTAN(Causal, SequentialRecommender):
    """One stream reads users and places, and the other places and the codes of their positions."""

    settings_class = TransformerSettings
    default_settings = read_properties("model/ROTAN")
    search_space = read_properties("search/ROTAN")
    serves_new_users = False
    reads_query_time = True
    reads_trajectories = True
    trains_on_trajectories = True
    needs = ("coordinates",)
    grams: torch.Tensor

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        size = config.embedding_size
        self.item_embedding = make_embedding(self.n_items, size)
        self.user_embedding = make_embedding(dataset.user_num, size)
        grams = torch.from_numpy(quadkey_grams(dataset.training.places.coordinates))
        self.register_buffer("grams", grams, persistent=False)
        self.gram_embedding = nn.Embedding(4**_GRAM, size)
        self.gram_encoder = nn.TransformerEncoderLayer(size, 1, size, 0, batch_first=True)
        self.code_norm = nn.LayerNorm(size)
        self.streams = nn.ModuleList(Stream(config, self.n_items) for _ in _STREAM_WEIGHTS)

    def prepare(self, dataset: PlaceDataset) -> None:
        """Start the places' vectors so that a move at some hour is a rotation, as in RotatE."""
        visits, table = dataset.training.visits, self.item_embedding
        moves = torch.from_numpy(np.flatnonzero(visits.trajectory_start < np.arange(len(visits))))
        if not len(moves):
            return
        places = torch.from_numpy(visits.place)
        slots = time_of_day(torch.from_numpy(visits.clocks()[1]), _PRETRAINING_SLOTS)
        angles = torch.zeros(_PRETRAINING_SLOTS, table.embedding_dim // 2, requires_grad=True)
        optimizer = torch.optim.Adam([table.weight, angles], lr=0.01)
        for _ in range(min(_PRETRAINING_STEPS, 4 * len(moves) // _PRETRAINING_BATCH)):
            rows = moves[torch.randint(len(moves), (_PRETRAINING_BATCH,))]
            turned = rotate(table(places[rows - 1]), angles[slots[rows]])
            apart = torch.cdist(turned, table(places[rows]))
            optimizer.zero_grad()
            cross_entropy(-4 * apart, torch.arange(len(rows))).backward()
            optimizer.step()

    def encode(self, interaction: Interaction) -> torch.Tensor:
        """Return both streams' states, each times its weight."""
        distinct, copies = interaction[PLACES].unique(return_inverse=True)
        codes = self.gram_encoder(self.gram_embedding(self.grams[distinct])).mean(dim=1)
        code = nn.functional.embedding(copies, self.code_norm(codes))
        place = self.item_embedding(interaction[PLACES])
        user = user_at_each_position(self.user_embedding, interaction)
        states = (
            self.streams[0](user, place, interaction),
            self.streams[1](place, code, interaction),
        )
        return torch.cat([w * own for w, own in zip(_STREAM_WEIGHTS, states, strict=True)], dim=2)

    def output_table(self) -> torch.Tensor:
        """Return both heads, side by side."""
        return torch.cat([with_bias(stream.head) for stream in self.streams], dim=1)
