"""The base of sequential models that learn from every position of a window."""

from typing import Any

import torch
from recbole.data.interaction import Interaction
from torch.nn.functional import embedding, softplus

from recbole_poi.data.columns import PLACE
from recbole_poi.host.batches import NEGATIVE
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import LENGTHS, PLACES, Query
from recbole_poi.host.traits import PlaceModel
from recbole_poi.models.products import dot_rows, use_fast_layers
from recbole_poi.models.shared_windows import last_states
from recbole_poi.models.softmax_loss import catalogue_loss


class Causal(PlaceModel):
    """A mixin for a SequentialRecommender whose score is a state's dot product with a place.

    Attributes:
        loss_type: `CE` is a softmax over all places, and `BPR` a ranking against sampled ones.
    """

    causal = True
    loss_type: str
    item_embedding: Any

    def encode(self, interaction: Interaction) -> torch.Tensor:
        """Return `[cases, positions, d]` states. None may depend on a later position."""
        raise NotImplementedError

    def output_table(self) -> torch.Tensor:
        """Return the `[places, d]` vectors that states are scored against."""
        return self.item_embedding.weight

    def calculate_loss(self, interaction: Interaction) -> torch.Tensor:
        """Return the mean loss over the real positions of a batch of windows."""
        states, table = self.encode(interaction)[interaction[PLACES] > 0], self.output_table()
        if self.loss_type == "CE":
            return catalogue_loss(states, table, interaction[PLACE])
        gaps = embedding(interaction[NEGATIVE], table) - embedding(interaction[PLACE], table)
        return softplus((states * gaps).sum(dim=2)).mean()

    def full_sort_predict(self, interaction: Query) -> torch.Tensor:
        """Score every place."""
        return dot_rows(last_states(self.encode, interaction), self.output_table())

    def predict(self, interaction: Query) -> torch.Tensor:
        """Score one place for each case."""
        places = self.output_table()[interaction[PLACE]]
        return (last_states(self.encode, interaction) * places).sum(dim=1)


class EveryPosition(Causal):
    """For RecBole's causal models, whose `forward` ends by gathering the last position."""

    forward: Any

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)  # type: ignore[call-arg]
        use_fast_layers(self)  # type: ignore[arg-type]

    def gather_indexes(self, output: torch.Tensor, gather_index: torch.Tensor) -> torch.Tensor:
        """Keep every position."""
        return output

    def encode(self, interaction: Interaction) -> torch.Tensor:
        """Run RecBole's own network."""
        return self.forward(interaction[PLACES], interaction[LENGTHS])


def small_table(rows: int, size: int) -> torch.nn.Embedding:
    """Return a table of small random vectors, with zeros for the padding."""
    table = torch.nn.Embedding(rows, size, padding_idx=0)
    torch.nn.init.normal_(table.weight[1:], std=0.1)
    return table
