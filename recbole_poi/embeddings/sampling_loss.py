"""The negative-sampling loss that every embedding shares."""

import torch
from torch.nn.functional import embedding, softplus


def sampling_loss(
    inputs: torch.Tensor,
    outputs: torch.Tensor,
    positives: torch.Tensor,
    negatives: torch.Tensor,
    pairs: torch.Tensor,
) -> torch.Tensor:
    """Return the mean over pairs of `-ln s(x . y) - mean ln s(-x . negative)` (CAPE, Eq. 3 and 8).

    Pairs come in groups that share their negatives, which makes the work two batched matrix
    products instead of a table look-up per pair and negative.

    Args:
        inputs: `[groups, a, d]` input vectors.
        outputs: The `[vocabulary, d]` table of output vectors.
        positives: `[groups, b]` indices into it.
        negatives: `[groups, m]` indices into it.
        pairs: `[groups, a, b]` weights: 1 where an input and a positive form a pair, else 0.
    """
    logits = inputs @ embedding(torch.cat([positives, negatives], dim=1), outputs).transpose(1, 2)
    positive, negative = logits.split([positives.shape[1], negatives.shape[1]], dim=2)
    attraction = (softplus(-positive) * pairs).sum()
    repulsion = (softplus(negative).mean(dim=2) * pairs.sum(dim=2)).sum()
    return (attraction + repulsion) / pairs.sum().clamp(min=1)
