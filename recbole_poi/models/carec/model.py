"""CARec (Liu et al., ICONIP 2019) as a RecBole model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import GeneralRecommender
from recbole.utils import InputType

from recbole_poi.host.batches import in_batches, require_negatives
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.traits import PlaceModel
from recbole_poi.models.carec.guide import Guide, fit_modules
from recbole_poi.models.carec.ranking import abpr_loss, draw_ordered, draw_visits

_TRIPLES = "place_triples"
_START_SCALE = 0.01


class CARec(PlaceModel, GeneralRecommender):
    """A matrix factorisation whose ranking of unvisited places is guided by three preferences.

    The score is P_u . Q_v alone. docs/models.md lists the departures from the paper.
    """

    input_type = InputType.PAIRWISE
    reads_text = True

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        self.user_embedding = torch.nn.Embedding(self.n_users, config["embedding_size"])
        self.item_embedding = torch.nn.Embedding(self.n_items, config["embedding_size"])
        for table in self.parameters():
            if config["initialization"] == "uniform":
                torch.nn.init.uniform_(table)
            else:
                torch.nn.init.normal_(table, std=_START_SCALE)
        self.loss_weights = {
            name: config[name]
            for name in ("chain_weight", "order_weight", "user_penalty", "place_penalty")
        }
        self.guide: Guide | None = None
        self.shortlist: np.ndarray | None = None

    def prepare(self, dataset: PlaceDataset) -> None:
        """Fit the check-in, sentiment and topic modules."""
        config, data = dataset.config, dataset.training
        modules = fit_modules(data, config)
        self.guide, self.notes = modules.guide, modules.notes
        if self.guide and config["shortlist_size"]:
            self.shortlist = self.guide.best_unvisited(data.visited, config["shortlist_size"])

    def batches(self, dataset: PlaceDataset, rng: np.random.Generator) -> Iterator[Interaction]:
        """Draw an epoch of (u, i, j, k), as Algorithm 1 does."""
        config, visited = dataset.config, dataset.training.visited
        users, places = draw_visits(visited, rng, uniform_users=config["sampling"] == "users")
        better, worse = draw_ordered(
            visited, users, rng, guide=self.guide, shortlist=self.shortlist
        )
        usable = (better > 0) & (worse > 0)
        require_negatives(usable)
        triples = np.stack([places, better, worse], axis=1)
        fields = {self.USER_ID: users[usable], _TRIPLES: triples[usable]}
        return in_batches(fields, config["train_batch_size"])

    def calculate_loss(self, interaction: Interaction) -> torch.Tensor:
        """Return the batch's summed loss, so that with SGD the rate is the paper's per sample."""
        user = self.user_embedding(interaction[self.USER_ID])
        return abpr_loss(user, self.item_embedding(interaction[_TRIPLES]), **self.loss_weights)

    def predict(self, interaction: Interaction) -> torch.Tensor:
        """Score one place for each case."""
        user = self.user_embedding(interaction[self.USER_ID])
        return (user * self.item_embedding(interaction[self.ITEM_ID])).sum(dim=1)

    def full_sort_predict(self, interaction: Interaction) -> torch.Tensor:
        """Score every place."""
        return self.user_embedding(interaction[self.USER_ID]) @ self.item_embedding.weight.T
