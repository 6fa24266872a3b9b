"""Embedding tables."""

import torch
from torch import nn
from torch.nn.functional import embedding


def make_embedding(rows: int, size: int) -> nn.Embedding:
    """Return a table of small random vectors, with zeros in row 0 for the padding."""
    table = nn.Embedding(rows, size, padding_idx=0)
    nn.init.normal_(table.weight[1:], std=0.1)
    return table


class ReusedGradientEmbedding(nn.Embedding):
    """An embedding table that trains like torch's, but faster on a CPU.

    torch fills a new dense gradient for each look-up. Here look-ups give sparse gradients, which
    are added into one dense buffer that is kept between steps. So any optimiser can be used.
    """

    _gradient: torch.Tensor | None = None

    def forward(self, indices: torch.Tensor) -> torch.Tensor:
        """Look up rows."""
        is_training_on_cpu = (
            torch.is_grad_enabled() and self.weight.requires_grad and self.weight.is_cpu
        )
        if is_training_on_cpu and self.weight.grad is None:
            if self._gradient is None:
                self._gradient = torch.empty_like(self.weight)
            self.weight.grad = self._gradient.zero_()
        return embedding(indices, self.weight, sparse=is_training_on_cpu)
