"""The base of sequential models that learn from every position of a window."""

from typing import Any, Literal

import torch
from pydantic import Field
from recbole.data.interaction import Interaction
from torch.nn.functional import cross_entropy, embedding, linear, softplus

from recbole_poi.config.schema import Settings
from recbole_poi.data.columns import PLACE
from recbole_poi.host.last_states import last_states
from recbole_poi.host.queries import HAS_TARGET, LENGTHS, NEGATIVE, PLACES, Query
from recbole_poi.host.traits import PlaceModel
from recbole_poi.ops.indexing import slices
from recbole_poi.ops.losses import chunked_cross_entropy


class CausalSettings(Settings):
    """The settings that our own autoregressive models share."""

    embedding_size: int = Field(ge=1, description="The length of place, user and state vectors.")
    dropout_prob: float = Field(ge=0, lt=1, description="The share of activations dropped.")
    loss_type: Literal["CE", "BPR"] = Field(description="A softmax, or a pairwise ranking.")


class Causal(PlaceModel):
    """A mixin for an autoregressive `SequentialRecommender`, which learns from every position.

    A subclass implements `encode`. A place's score is the dot product of a state with that place's
    row of `output_table`. The loss and the scoring are provided.

    Attributes:
        loss_type: `CE` is a softmax over all places, and `BPR` a ranking against sampled ones.
    """

    causal = True
    loss_type = "CE"
    item_embedding: Any

    def encode(self, interaction: Interaction) -> torch.Tensor:
        """Return `[cases, positions, d]` states. None may depend on a later position."""
        raise NotImplementedError

    def output_table(self) -> torch.Tensor:
        """Return the `[places, d]` vectors that states are scored against."""
        return self.item_embedding.weight

    def calculate_loss(self, interaction: Interaction) -> torch.Tensor:
        """Return the mean loss over the positions of a batch that have a target."""
        states, table = self.encode(interaction)[interaction[HAS_TARGET]], self.output_table()
        if self.loss_type == "CE":
            return chunked_cross_entropy(states, table, interaction[PLACE])
        gaps = embedding(interaction[NEGATIVE], table) - embedding(interaction[PLACE], table)
        return softplus((states * gaps).sum(dim=-1)).mean()

    def full_sort_predict(self, interaction: Query) -> torch.Tensor:
        """Score every place."""
        return linear(last_states(self.encode, interaction), self.output_table())

    def predict(self, interaction: Query) -> torch.Tensor:
        """Score one place for each case."""
        places = self.output_table()[interaction[PLACE]]
        return (last_states(self.encode, interaction) * places).sum(dim=1)


class CausalScorer(Causal):
    """A causal model whose scores are more than a dot product. It also implements `logits`."""

    cases_per_block = 256

    def logits(self, interaction: Interaction, wanted: torch.Tensor) -> torch.Tensor:
        """Return `[positions, places]` scores for the positions that a mask marks, row by row."""
        raise NotImplementedError

    def calculate_loss(self, interaction: Interaction) -> torch.Tensor:
        """Return the cross-entropy over all places."""
        return cross_entropy(self.logits(interaction, interaction[HAS_TARGET]), interaction[PLACE])

    def full_sort_predict(self, interaction: Query) -> torch.Tensor:
        """Score every place."""
        scores = []
        for block in slices(len(interaction[LENGTHS]), self.cases_per_block):
            last = interaction[LENGTHS][block, None] - 1
            width = int(last.max()) + 1
            fields = interaction.interaction.items()
            cut = Interaction(
                {k: v[block, :width] if v.dim() == 2 else v[block] for k, v in fields}
            )
            scores.append(self.logits(cut, torch.arange(width, device=last.device) == last))
        return torch.cat(scores)

    def predict(self, interaction: Query) -> torch.Tensor:
        """Score one place for each case."""
        return self.full_sort_predict(interaction).gather(1, interaction[PLACE][:, None])[:, 0]


class AllPositionsMixin(Causal):
    """For RecBole's causal models, whose `forward` ends by gathering the last position."""

    window_overlap = 0.75
    forward: Any

    def gather_indexes(self, output: torch.Tensor, gather_index: torch.Tensor) -> torch.Tensor:
        """Keep every position."""
        return output

    def encode(self, interaction: Interaction) -> torch.Tensor:
        """Run RecBole's own network."""
        return self.forward(interaction[PLACES], interaction[LENGTHS])
