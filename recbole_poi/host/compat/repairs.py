"""Mixins that mend one of RecBole's models each. `quirks.py` says which model gets which."""

from contextlib import redirect_stdout
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import torch


class NoDropoutInScores:
    """NGCF builds its dropout inside `forward`, so `eval()` does not turn it off."""

    training: bool

    @property
    def message_dropout(self) -> float:
        return self._rate if self.training else 0.0

    @message_dropout.setter
    def message_dropout(self, rate: float) -> None:
        self._rate = rate


class BoundedSample:
    """DGCF samples more users or places than a small data set has."""

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)  # type: ignore[call-arg]
        self.cor_batch_size: int = min(self.cor_batch_size, dataset.user_num, dataset.item_num)


class OwnListForEachUser:
    """Random gives one list to a whole batch of users."""

    n_items: int

    def full_sort_predict(self, interaction: Any) -> torch.Tensor:
        return torch.rand(len(interaction), self.n_items)


class NoNoiseInScores:
    """ADMMSLIM breaks ties with fresh noise. Here they follow the order that models share."""

    def full_sort_predict(self: Any, interaction: Any) -> torch.Tensor:
        visited = self.interaction_matrix[interaction[self.USER_ID].cpu().numpy()].toarray()
        means = self.item_means if self.center_columns else 0
        return torch.from_numpy((visited - means) @ self.item_similarity + means)


class NegativeUserForEveryPlace:
    """LINE would search for ever for a user who has not been to a place where everyone has."""

    n_users: int

    def get_used_ids(self) -> np.ndarray:
        visitors = super().get_used_ids()  # type: ignore[misc]
        for users in visitors:
            if len(users) == self.n_users - 1:
                users.clear()
        return visitors


class NoEntityDropoutInScores:
    """GRU4RecKG builds its dropout inside `forward`, as NGCF does."""

    training: bool

    @property
    def dropout(self) -> float:
        return self._rate if self.training else 0.0

    @dropout.setter
    def dropout(self, rate: float) -> None:
        self._rate = rate


class OwnNegativeHistory:
    """DIEN wants a wrong place beside each visit, which RecBole's data set would draw."""

    def calculate_loss(self: Any, interaction: Any) -> torch.Tensor:
        places = interaction[self.ITEM_SEQ]
        shift = torch.randint_like(places, 1, max(self.n_items - 1, 2))
        others = (places - 1 + shift) % (self.n_items - 1) + 1
        interaction[self.NEG_ITEM_SEQ] = torch.where(places > 0, others, 0)
        return super().calculate_loss(interaction)  # type: ignore[misc]

    def predict(self: Any, interaction: Any) -> torch.Tensor:
        interaction[self.NEG_ITEM_SEQ] = interaction[self.ITEM_SEQ]  # No score depends on it.
        return super().predict(interaction)  # type: ignore[misc]


class DistinctHistories:
    """FEARec looks for another history with the same target, for ever if all of them are equal."""

    def __init__(self, config: Any, dataset: Any) -> None:
        with redirect_stdout(None):  # It prints its frequency bands.
            super().__init__(config, dataset)  # type: ignore[call-arg]

    def get_same_item_index(self, dataset: Any) -> dict[int, np.ndarray]:
        return {}  # Only training needs it, so `prepare` makes it.

    def prepare(self: Any, dataset: Any) -> None:
        visits = dataset.training.visits
        targets = np.flatnonzero(visits.first_row < np.arange(len(visits)))
        start = np.maximum(visits.first_row[targets], targets - self.max_seq_length)
        rows = start[:, None] + np.arange(self.max_seq_length)
        places = np.where(rows < targets[:, None], visits.place.take(rows, mode="clip"), 0)
        distinct = np.unique(np.column_stack([visits.place[targets], places]), axis=0)
        histories = torch.from_numpy(distinct[:, 1:])
        table = {self.ITEM_SEQ: histories, self.ITEM_SEQ_LEN: histories.count_nonzero(dim=1)}
        self.dataset = SimpleNamespace(inter_feat=table)
        self.same_item_index = pd.Series(distinct[:, 0]).groupby(distinct[:, 0]).indices


class BoundedClusters:
    """NCL asks for more clusters than a small data set has users or places."""

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)  # type: ignore[call-arg]
        self.k: int = min(self.k, dataset.user_num, dataset.item_num)


class UnsavedRipples:
    """RippleNet's sampled neighbours are no arrays. The seed draws the same ones on loading."""

    def other_parameter(self) -> dict[str, Any]:
        return {}


class NoGumbelNoiseInScores:
    """KTUP draws each pair's preference at random, in scores too. Here it takes the likeliest."""

    def st_gumbel_softmax(
        self: Any, logits: torch.Tensor, temperature: float = 1.0
    ) -> torch.Tensor:
        if self.training:
            return super().st_gumbel_softmax(logits, temperature)  # type: ignore[misc]
        return torch.zeros_like(logits).scatter(-1, logits.argmax(dim=-1, keepdim=True), 1)


class SavedFieldWeights:
    """FwFM keeps random weights outside `state_dict`, and a CPU cannot draw a GPU's again."""

    other_parameter_name = ("weight",)
