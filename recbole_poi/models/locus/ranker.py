"""The network that ranks a shortlist of candidates by their features."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from torch import nn
from torch.nn.functional import embedding, pad, relu

from recbole_poi.models.locus.extractor import N_CONTEXT
from recbole_poi.ops.indexing import spans

_PADDING_SCORE = -1e4
_MIN_SPREAD = 0.05


class FirstLayer(NamedTuple):
    """The network after its first hidden layer.

    Attributes:
        features: `[queries, candidates, features]`, centred and scaled.
        inputs: `[queries, candidates, width]`, the layer before its activation.
        outputs: The layer after it.
        linear_scores: The linear model's share of the scores.
        whole_list: `[queries, 1, width]`, a summary of each shortlist.
    """

    features: torch.Tensor
    inputs: torch.Tensor
    outputs: torch.Tensor
    linear_scores: torch.Tensor
    whole_list: torch.Tensor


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
        return self.scores(self.read(places, features, context, last_place))

    def read(
        self,
        places: torch.Tensor,
        features: torch.Tensor,
        context: torch.Tensor,
        last_place: torch.Tensor,
    ) -> FirstLayer:
        """Run the part of the network that sees whole shortlists."""
        features = features.float().sub(self.mean).div_(self.spread)
        vectors, rows = self._category_vectors(torch.cat([last_place[:, None], places], dim=1))
        context = torch.cat([context, features.mean(dim=1), embedding(rows[:, 0], vectors)], dim=1)
        inputs = self.input(features).add_(embedding(rows[:, 1:], vectors))
        inputs = inputs.add_(self.context_mlp(context)[:, None])
        outputs = relu(inputs, inplace=torch.is_grad_enabled())  # Only reasons need both.
        linear_scores = self.linear(features).squeeze(2).masked_fill(places == 0, _PADDING_SCORE)
        whole_list = self.list_attention(linear_scores.softmax(dim=1)[:, None] @ outputs)
        return FirstLayer(features, inputs, outputs, linear_scores, whole_list)

    def scores(self, layer: FirstLayer) -> torch.Tensor:
        """Run the rest of the network."""
        return self._scores(layer.outputs, layer.linear_scores, layer.whole_list)

    def score_drops(
        self, layer: FirstLayer, shown: tuple[torch.Tensor, ...], is_lost: torch.Tensor
    ) -> torch.Tensor:
        """Return how far the shown candidates' scores fall as each set of features is taken away.

        A lost feature gets the mean of its shortlist. What the network sees of the list stays.

        Args:
            layer: What `read` returned, with gradients off.
            shown: The query and the slot of each shown candidate.
            is_lost: `[sets, features]`.
        """
        query = shown[0]
        none_lost_first = pad(is_lost, (0, 0, 1, 0))
        to_mean = layer.features.mean(dim=1)[query] - layer.features[shown]
        changes = to_mean * none_lost_first[:, None]
        scores = self._scores(
            relu(layer.inputs[shown] + changes @ self.input.weight.T),
            layer.linear_scores[shown] + changes @ self.linear.weight[0],
            layer.whole_list[query, 0],
        )
        return scores[0] - scores[1:]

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
