"""The network that ranks a shortlist of candidates by their features."""

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from torch import nn
from torch.nn.functional import embedding, relu

from recbole_poi.models.locus.extractor import N_CONTEXT
from recbole_poi.ops.indexing import spans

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
        first, linear_scores, _, whole_list = self._read(places, features, context, last_place)
        return self._scores(first, linear_scores, whole_list)

    def score_drops(
        self, fields: list[torch.Tensor], shown: tuple[torch.Tensor, ...], is_lost: torch.Tensor
    ) -> torch.Tensor:
        """Return how far the shown candidates' scores fall as each set of features is taken away.

        A lost feature gets the mean of its shortlist. What the network sees of the list stays.

        Args:
            fields: The arguments of `forward`.
            shown: The query and the slot of each shown candidate.
            is_lost: `[sets, features]`.
        """
        first, linear_scores, features, whole_list = self._read(*fields, activate=False)
        query = shown[0]
        changes = (features.mean(dim=1)[query] - features[shown]) * is_lost[:, None]
        before = self._scores(relu(first[shown]), linear_scores[shown], whole_list[query, 0])
        after = self._scores(
            relu(first[shown] + changes @ self.input.weight.T),
            linear_scores[shown] + changes @ self.linear.weight[0],
            whole_list[query, 0],
        )
        return before - after

    def _read(
        self,
        places: torch.Tensor,
        features: torch.Tensor,
        context: torch.Tensor,
        last_place: torch.Tensor,
        *,
        activate: bool = True,
    ) -> tuple[torch.Tensor, ...]:
        """Return the first layer, the linear scores, the scaled features and the list's sum."""
        features = features.float().sub(self.mean).div_(self.spread)
        vectors, rows = self._category_vectors(torch.cat([last_place[:, None], places], dim=1))
        context = torch.cat([context, features.mean(dim=1), embedding(rows[:, 0], vectors)], dim=1)
        first = self.input(features).add_(embedding(rows[:, 1:], vectors))
        first = first.add_(self.context_mlp(context)[:, None])
        active = relu(first, inplace=activate)
        linear_scores = self.linear(features).squeeze(2).masked_fill(places == 0, _PADDING_SCORE)
        whole_list = self.list_attention(linear_scores.softmax(dim=1)[:, None] @ active)
        return active if activate else first, linear_scores, features, whole_list

    def _scores(
        self, first: torch.Tensor, linear_scores: torch.Tensor, whole_list: torch.Tensor
    ) -> torch.Tensor:
        second = relu(self.hidden(first).add_(whole_list), inplace=True)
        return linear_scores + self.score(second).squeeze(-1)

    def _category_vectors(self, places: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the mean category vector of each distinct place, and each place's row of them."""
        rows, distinct = pd.factorize(places.cpu().numpy().ravel())
        ends = self.category_matrix.indptr
        bag, cells = spans(ends[distinct], ends[distinct + 1])
        parts = (
            self.category_matrix.indices[cells],
            np.searchsorted(bag, np.arange(len(distinct))),
            rows,
        )
        columns, starts, rows = (torch.from_numpy(values).to(places) for values in parts)
        return self.categories(columns, starts), rows.view_as(places)
