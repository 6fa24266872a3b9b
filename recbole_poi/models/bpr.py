"""RecBole's BPR, with cheaper gradients and scores."""

from typing import Any

import torch
from recbole.data.interaction import Interaction
from recbole.model.general_recommender import bpr

from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.models.products import dot_rows


class BPR(bpr.BPR):
    """The same weights, loss, updates and settings as RecBole's."""

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        self.user_embedding.sparse = self.item_embedding.sparse = True

    def calculate_loss(self, interaction: Interaction) -> torch.Tensor:
        """Return RecBole's loss, looking up the visited and the unvisited places together."""
        places = torch.stack([interaction[self.ITEM_ID], interaction[self.NEG_ITEM_ID]])
        users = self.user_embedding(interaction[self.USER_ID])
        return self.loss(*(self.item_embedding(places) * users).sum(dim=2))

    def full_sort_predict(self, interaction: Interaction) -> torch.Tensor:
        """Score every place."""
        return dot_rows(self.user_embedding(interaction[self.USER_ID]), self.item_embedding.weight)
