"""Giving a context-aware model the features of each batch's users and places."""

from typing import Any

import torch
from recbole.data.interaction import Interaction


class JoinsFeatures:
    """A mixin that does the join which RecBole's data loaders do, on the model's own device."""

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)  # type: ignore[call-arg]
        self._feature_tables = {
            dataset.uid_field: dataset.user_feat.to(config["device"]),
            dataset.iid_field: dataset.item_feat.to(config["device"]),
        }

    def calculate_loss(self, interaction: Interaction) -> torch.Tensor:
        """Return the model's loss on labelled pairs."""
        return super().calculate_loss(self._joined(interaction))  # type: ignore[misc]

    def predict(self, interaction: Interaction) -> torch.Tensor:
        """Return the model's score of each pair."""
        return super().predict(self._joined(interaction))  # type: ignore[misc]

    def _joined(self, interaction: Interaction) -> Interaction:
        for key, table in self._feature_tables.items():
            for name in table.columns:
                if name != key:
                    interaction[name] = table[name].index_select(0, interaction[key])
        return interaction
