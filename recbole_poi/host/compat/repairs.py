"""Mixins that mend one of RecBole's models each. `quirks.py` says which model gets which."""

from typing import Any

import numpy as np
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
