"""Products of a fixed sparse matrix with dense tensors, on any device."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch.nn.functional import embedding_bag


class SparseMatrix(torch.nn.Module):
    """Keeps a matrix and its transpose, where torch would transpose it at every backward pass."""

    def __init__(self, matrix: sp.csr_array) -> None:
        super().__init__()
        self.rows = _Rows(matrix)
        self.columns = _Rows(sp.csr_array(matrix.T))

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        """Return `matrix @ vectors`."""
        return _Product.apply(self, vectors)


class _Rows(torch.nn.Module):
    """Multiplies by summing each row's weighted neighbours, without a gradient."""

    neighbours: torch.Tensor
    starts: torch.Tensor
    weights: torch.Tensor

    def __init__(self, matrix: sp.csr_array) -> None:
        super().__init__()
        weights = matrix.data.astype(np.float32)
        parts = {"neighbours": matrix.indices, "starts": matrix.indptr[:-1], "weights": weights}
        for name, values in parts.items():
            self.register_buffer(name, torch.from_numpy(values), persistent=False)

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        table = vectors.detach().contiguous()
        return embedding_bag(
            self.neighbours, table, self.starts, mode="sum", per_sample_weights=self.weights
        )


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, vectors: torch.Tensor) -> torch.Tensor:
        ctx.matrix = matrix
        return matrix.rows(vectors)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[None, torch.Tensor]:
        return None, ctx.matrix.columns(gradient)
