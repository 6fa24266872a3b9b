"""Loss functions."""

from typing import Any

import torch
from torch.nn.functional import linear

from recbole_poi.ops.indexing import slices

# On a CPU a block of logits that fits in cache is several times as fast as a whole batch.
_LOGITS_PER_BLOCK = {"cpu": 1 << 20, "cuda": 1 << 27}
_MIN_ROWS_PER_BLOCK = 128
_MIN_LOGIT = -60  # A lower one counts for nothing, and its exponential is a slow denormal number.


def chunked_cross_entropy(
    states: torch.Tensor, table: torch.Tensor, targets: torch.Tensor
) -> torch.Tensor:
    """Return `cross_entropy(states @ table.T, targets)`, without holding all the logits at once."""
    return _ChunkedCrossEntropy.apply(states, table, targets)


class _ChunkedCrossEntropy(torch.autograd.Function):
    """Takes the gradients block by block in the forward pass, while the logits are at hand."""

    @staticmethod
    def forward(
        ctx: Any, states: torch.Tensor, table: torch.Tensor, targets: torch.Tensor
    ) -> torch.Tensor:
        state_gradient = torch.empty_like(states)
        table_gradient = table.new_zeros(table.T.shape)
        size = max(_MIN_ROWS_PER_BLOCK, _LOGITS_PER_BLOCK[states.device.type] // len(table))
        total = states.new_zeros(())
        for rows in slices(len(states), size):
            answers = targets[rows, None]
            logits = linear(states[rows], table)
            logits -= logits.amax(dim=1, keepdim=True)
            total -= logits.gather(1, answers).sum()
            weights = logits.clamp_(min=_MIN_LOGIT).exp_()
            sums = weights.sum(dim=1, keepdim=True)
            total += sums.log().sum()
            weights.scatter_add_(1, answers, -sums)  # Now `sums` times (softmax minus one-hot).
            state_gradient[rows] = weights @ table / sums
            table_gradient.addmm_((states[rows] / sums).T, weights)
        ctx.save_for_backward(state_gradient, table_gradient.T)
        return total / len(states)

    @staticmethod
    def backward(ctx: Any, scale: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        state_gradient, table_gradient = ctx.saved_tensors
        scale = scale / len(state_gradient)
        return state_gradient * scale, table_gradient * scale, None
