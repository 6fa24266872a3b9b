"""BPR-kNN (Rendle et al., UAI 2009): place-to-place similarities learned by ranking."""

from typing import Any, Literal, Self

import numpy as np
import torch
from pydantic import Field
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import GeneralRecommender
from recbole.utils import InputType
from torch.nn.functional import softplus

from recbole_poi.config.schema import Settings
from recbole_poi.config.yaml_files import read_properties
from recbole_poi.errors import SettingsError
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import NEGATIVE, Query
from recbole_poi.models.closed_form import require_square_table
from recbole_poi.models.full_sort import FullSortMixin
from recbole_poi.ops.indexing import spans


class BPRkNNSettings(Settings):
    similarity_penalty: float = Field(ge=0, description="The L2 penalty, per sample.")
    learner: Literal["sgd"] = Field(description="No other optimiser takes its sparse gradients.")
    weight_decay: float = Field(ge=0, le=0, description="Use similarity_penalty.")


class BPRkNN(FullSortMixin, GeneralRecommender):
    """Scores a place by its summed similarity to the other places of a history.

    The table is symmetric, so only the cells above its diagonal are learned. Gradients are
    sparse: a step touches the cells of its own samples alone.
    """

    settings_class = BPRkNNSettings
    default_settings = read_properties("model/BPRkNN")
    search_space = read_properties("search/BPRkNN")
    serves_new_users = True
    reads_query_time = False
    input_type = InputType.PAIRWISE
    reads_history = True

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        require_square_table("BPRkNN", self.n_items, copies=4)
        if config.clip_grad_norm:
            raise SettingsError("BPRkNN's gradients are sparse, so remove clip_grad_norm.")
        self.visited, self.penalty = dataset.training.visited, config.similarity_penalty
        self.upper = torch.nn.Parameter(torch.zeros(self.n_items**2))
        self._similarity: np.ndarray | None = None

    def train(self, mode: bool = True) -> Self:
        """Switch between training and scoring, and drop the full table that scoring had built."""
        self._similarity = None
        return super().train(mode)

    def calculate_loss(self, interaction: Interaction) -> torch.Tensor:
        """Return the batch's summed loss, so that with SGD the rate is per sample."""
        users, ends = interaction[self.USER_ID].cpu().numpy(), self.visited.indptr
        owner, cells = spans(ends[users], ends[users + 1])
        sample, history = (
            torch.from_numpy(values).to(self.upper.device, torch.int64)
            for values in (owner, self.visited.indices[cells])
        )
        visited, other = interaction[self.ITEM_ID][sample], interaction[NEGATIVE][sample]
        # Without this the model would learn that each place is like itself.
        for_visited = torch.where(visited == history, 0, self._cells(visited, history))
        for_other = self._cells(other, history)
        gaps = self.upper.new_zeros(len(users)).index_add(0, sample, for_other - for_visited)
        squares = for_visited.square().sum() + for_other.square().sum()
        return softplus(gaps).sum() + self.penalty * squares / 2

    def full_sort_predict(self, interaction: Query) -> torch.Tensor:
        """Score every place."""
        if self._similarity is None:
            upper = self.upper.detach().view(self.n_items, self.n_items)
            self._similarity = (upper + upper.T).cpu().numpy()
        return torch.from_numpy(interaction.histories.visited(self.n_items) @ self._similarity)

    def _cells(self, first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
        at = torch.minimum(first, second) * self.n_items + torch.maximum(first, second)
        return self.upper.gather(0, at, sparse_grad=True)
