"""The network that scores a shortlist from its signals."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import nn
from torch.nn.functional import embedding, relu

from recbole_poi.models.locus.signals import N_CONTEXT

PADDING_SCORE = -1e4


class Network(nn.Module):
    """Two hidden layers for each candidate, which also see the shortlist as a whole.

    It has no table of users or of places, only of categories.
    """

    mean: torch.Tensor
    spread: torch.Tensor
    category_columns: torch.Tensor
    category_ends: torch.Tensor

    def __init__(self, n_signals: int, categories: sp.csr_array, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(n_signals))
        self.register_buffer("spread", torch.ones(n_signals))
        lists = {"category_columns": categories.indices, "category_ends": categories.indptr[:-1]}
        for name, values in lists.items():
            self.register_buffer(name, torch.from_numpy(values.astype(np.int64)), persistent=False)
        self.categories = nn.EmbeddingBag(max(categories.shape[1], 1), width)
        nn.init.zeros_(self.categories.weight)
        self.signals = nn.Linear(n_signals, width)
        self.situation = nn.Sequential(
            nn.Linear(N_CONTEXT + n_signals + width, width), nn.ReLU(), nn.Linear(width, width)
        )
        self.rivals = nn.Linear(width, width)
        self.hidden = nn.Linear(width, width)
        self.score = nn.Linear(width, 1)
        self.direct = nn.Linear(n_signals, 1)

    def standardize_for(self, values: torch.Tensor) -> None:
        """Centre and scale each signal as it occurs in a sample of shortlists."""
        flat = values.flatten(0, 1).float()
        self.mean, self.spread = flat.mean(dim=0), flat.std(dim=0, correction=0).clamp(min=0.05)

    def forward(
        self,
        places: torch.Tensor,
        values: torch.Tensor,
        context: torch.Tensor,
        last_place: torch.Tensor,
    ) -> torch.Tensor:
        """Return `[cases, candidates]` scores from the fields of `Shortlists`."""
        values = values.float().sub(self.mean).div_(self.spread)
        kinds = self.categories(self.category_columns, self.category_ends)
        situation = torch.cat([context, values.mean(dim=1), embedding(last_place, kinds)], dim=1)
        first = self.signals(values) + embedding(places, kinds) + self.situation(situation)[:, None]
        first = relu(first, inplace=True)
        plain = self.direct(values).squeeze(2).masked_fill(places == 0, PADDING_SCORE)
        rivals = self.rivals(plain.softmax(dim=1)[:, None] @ first)
        return plain + self.score(relu(self.hidden(first) + rivals, inplace=True)).squeeze(2)
