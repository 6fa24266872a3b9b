"""Cross-entropy over the whole catalogue, without ever holding a batch's logits."""

from typing import Any

import torch

from recbole_poi.data.visits import slices
from recbole_poi.models.products import dot_rows

# On a CPU a block of logits that fits in cache is several times as fast as a whole batch.
_LOGITS_PER_BLOCK = {"cpu": 1 << 20, "cuda": 1 << 27}
_ROWS = 64  # A multiple of this needs no padding in `dot_rows`.


def catalogue_loss(
    states: torch.Tensor, table: torch.Tensor, targets: torch.Tensor
) -> torch.Tensor:
    """Return `cross_entropy(states @ table.T, targets)`."""
    return _CatalogueLoss.apply(states, table, targets)


class _CatalogueLoss(torch.autograd.Function):
    """Takes the gradients block by block in the forward pass, while the logits are at hand."""

    @staticmethod
    def forward(
        ctx: Any, states: torch.Tensor, table: torch.Tensor, targets: torch.Tensor
    ) -> torch.Tensor:
        state_gradient, table_gradient = torch.empty_like(states), table.new_zeros(table.T.shape)
        size = _ROWS * max(2, _LOGITS_PER_BLOCK[states.device.type] // (_ROWS * len(table)))
        total = states.new_zeros(())
        for rows in slices(len(states), size):
            block, answers = states[rows], targets[rows, None]
            shares = dot_rows(block, table)
            shares -= shares.amax(dim=1, keepdim=True)
            total -= shares.gather(1, answers).sum()
            # Far smaller shares count for nothing, and would be slow denormal numbers.
            sums = shares.clamp_(min=-60).exp_().sum(dim=1, keepdim=True)
            total += sums.log().sum()
            shares.scatter_add_(1, answers, -sums)  # Now `sums` times (softmax minus one-hot).
            state_gradient[rows] = dot_rows(shares, table.T) / sums
            if len(block) == size:
                table_gradient += dot_rows((block / sums).T, shares.T)
            else:  # The last block's length keeps changing, and oneDNN would compile for each.
                table_gradient.addmm_((block / sums).T, shares)
        ctx.save_for_backward(state_gradient, table_gradient.T)
        return total / len(states)

    @staticmethod
    def backward(ctx: Any, scale: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        state_gradient, table_gradient = ctx.saved_tensors
        scale = scale / len(state_gradient)
        return state_gradient * scale, table_gradient * scale, None
