"""RecBole's BPR, with cheaper gradients and scores."""

from functools import partial
from typing import Any

import torch
from recbole.data.interaction import Interaction
from recbole.model.general_recommender import bpr
from torch import nn
from torch.nn.functional import linear

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.traits import PlaceModel
from recbole_poi.ops.embedding import ReusedGradientEmbedding


class BPR(PlaceModel, bpr.BPR):
    """The same weights, loss, updates and settings as RecBole's."""

    search_space = read_properties("search/BPR")
    serves_new_users = False
    reads_query_time = False

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        faster = partial(ReusedGradientEmbedding.from_pretrained, freeze=False)
        self.user_embedding: nn.Embedding = faster(self.user_embedding.weight.data)
        self.item_embedding: nn.Embedding = faster(self.item_embedding.weight.data)

    def calculate_loss(self, interaction: Interaction) -> torch.Tensor:
        """Return RecBole's loss, looking up the visited and the unvisited places together."""
        places = torch.stack([interaction[self.ITEM_ID], interaction[self.NEG_ITEM_ID]])
        users = self.user_embedding(interaction[self.USER_ID])
        return self.loss(*(self.item_embedding(places) * users).sum(dim=2))

    def full_sort_predict(self, interaction: Interaction) -> torch.Tensor:
        """Score every place."""
        return linear(self.user_embedding(interaction[self.USER_ID]), self.item_embedding.weight)
