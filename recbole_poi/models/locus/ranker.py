"""The network that ranks a shortlist of candidates by their features."""

import pandas as pd
import scipy.sparse as sp
import torch
from torch import nn
from torch.nn.functional import embedding, relu

from recbole_poi.models.locus.extractor import N_CONTEXT

_PADDING_SCORE = -1e4
_MIN_SPREAD = 0.05


class Ranker(nn.Module):
    """A linear model plus two hidden layers, which also see the context and the whole shortlist.

    It has no table of users or of places, only of categories.
    """

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, n_features: int, categories: sp.csr_array, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(n_features))
        self.register_buffer("spread", torch.ones(n_features))
        self.category_matrix = categories
        self.categories = nn.EmbeddingBag(max(categories.shape[1], 1), width)
        nn.init.zeros_(self.categories.weight)
        self.input = nn.Linear(n_features, width)
        self.context_mlp = nn.Sequential(
            nn.Linear(N_CONTEXT + n_features + width, width), nn.ReLU(), nn.Linear(width, width)
        )
        self.list_attention = nn.Linear(width, width)
        self.hidden = nn.Linear(width, width)
        self.score = nn.Linear(width, 1)
        self.linear = nn.Linear(n_features, 1)

    def standardize_for(self, features: torch.Tensor) -> None:
        """Centre and scale each feature as it occurs in a sample of shortlists."""
        flat = features.flatten(0, 1).float()
        self.mean = flat.mean(dim=0)
        self.spread = (flat - self.mean).square_().mean(dim=0).sqrt().clamp(min=_MIN_SPREAD)

    def forward(
        self,
        places: torch.Tensor,
        features: torch.Tensor,
        context: torch.Tensor,
        last_place: torch.Tensor,
    ) -> torch.Tensor:
        """Return `[queries, candidates]` scores from the fields of `CandidateBatch`."""
        features = features.float().sub(self.mean).div_(self.spread)
        vectors, rows = self._category_vectors(torch.cat([last_place[:, None], places], dim=1))
        context = torch.cat([context, features.mean(dim=1), embedding(rows[:, 0], vectors)], dim=1)
        first = self.input(features).add_(embedding(rows[:, 1:], vectors))
        first = relu(first.add_(self.context_mlp(context)[:, None]), inplace=True)
        linear_scores = self.linear(features).squeeze(2).masked_fill(places == 0, _PADDING_SCORE)
        whole_list = self.list_attention(linear_scores.softmax(dim=1)[:, None] @ first)
        second = relu(self.hidden(first).add_(whole_list), inplace=True)
        return linear_scores + self.score(second).squeeze(2)

    def _category_vectors(self, places: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the mean category vector of each distinct place, and each place's row of them."""
        rows, distinct = pd.factorize(places.cpu().numpy().ravel())
        bags = self.category_matrix[distinct]
        columns, starts, rows = (
            torch.from_numpy(values).to(places) for values in (bags.indices, bags.indptr[:-1], rows)
        )
        return self.categories(columns, starts), rows.view_as(places)
