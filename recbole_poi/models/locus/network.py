"""The network that scores a shortlist from its signals."""

import pandas as pd
import scipy.sparse as sp
import torch
from torch import nn
from torch.nn.functional import embedding, relu

from recbole_poi.models.locus.signals import N_CONTEXT
from recbole_poi.models.products import Linear

PADDING_SCORE = -1e4


class Network(nn.Module):
    """Two hidden layers for each candidate, which also see the shortlist as a whole.

    It has no table of users or of places, only of categories.
    """

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, n_signals: int, categories: sp.csr_array, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(n_signals))
        self.register_buffer("spread", torch.ones(n_signals))
        self.category_matrix = categories
        self.categories = nn.EmbeddingBag(max(categories.shape[1], 1), width)
        nn.init.zeros_(self.categories.weight)
        self.signals = Linear(n_signals, width)
        self.situation = nn.Sequential(
            nn.Linear(N_CONTEXT + n_signals + width, width), nn.ReLU(), nn.Linear(width, width)
        )
        self.rivals = nn.Linear(width, width)
        self.hidden = Linear(width, width)
        self.score = nn.Linear(width, 1)
        self.direct = nn.Linear(n_signals, 1)

    def standardize_for(self, values: torch.Tensor) -> None:
        """Centre and scale each signal as it occurs in a sample of shortlists."""
        flat = values.flatten(0, 1).float()
        self.mean = flat.mean(dim=0)
        self.spread = (flat - self.mean).square_().mean(dim=0).sqrt().clamp(min=0.05)

    def forward(
        self,
        places: torch.Tensor,
        values: torch.Tensor,
        context: torch.Tensor,
        last_place: torch.Tensor,
    ) -> torch.Tensor:
        """Return `[cases, candidates]` scores from the fields of `Shortlists`."""
        values = values.float().sub(self.mean).div_(self.spread)
        kinds, rows = self._kinds(torch.cat([last_place[:, None], places], dim=1))
        situation = torch.cat([context, values.mean(dim=1), embedding(rows[:, 0], kinds)], dim=1)
        first = self.signals(values).add_(embedding(rows[:, 1:], kinds))
        first = relu(first.add_(self.situation(situation)[:, None]), inplace=True)
        plain = self.direct(values).squeeze(2).masked_fill(places == 0, PADDING_SCORE)
        rivals = self.rivals(plain.softmax(dim=1)[:, None] @ first)
        return plain + self.score(relu(self.hidden(first).add_(rivals), inplace=True)).squeeze(2)

    def _kinds(self, places: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the mean category vector of each distinct place, and each place's row of them."""
        rows, distinct = pd.factorize(places.cpu().numpy().ravel())
        own = self.category_matrix[distinct]
        columns, starts, rows = (
            torch.from_numpy(values).to(places) for values in (own.indices, own.indptr[:-1], rows)
        )
        return self.categories(columns, starts), rows.view_as(places)
