"""Matrix products at the processor's full width.

torch multiplies float32 with MKL, which leaves AVX-512 unused on AMD processors. oneDNN, which
torch also ships, is 2 to 3 times as fast there.
"""

from typing import Any

import torch

_HAS_AVX512 = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
# oneDNN compiles a kernel for each new shape, which a small product does not repay.
_FEWEST_MULTIPLICATIONS = 1 << 22


def dot_rows(
    left: torch.Tensor, right: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """Return `left @ right.T + bias`, for `[..., d]` and `[n, d]` tensors."""
    large = left.numel() * len(right) >= _FEWEST_MULTIPLICATIONS
    if not (_HAS_AVX512 and large and left.is_cpu and left.dtype == torch.float32):
        return torch.nn.functional.linear(left, right, bias)
    return _OneDnnProduct.apply(left, right, bias)


class Linear(torch.nn.Linear):
    """torch's layer, multiplying with `dot_rows`."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Apply the layer."""
        return dot_rows(inputs, self.weight, self.bias)


def use_fast_layers(network: torch.nn.Module) -> None:
    """Turn the plain linear layers of someone else's network into ours, keeping their weights."""
    for layer in network.modules():
        if type(layer) is torch.nn.Linear:
            layer.__class__ = Linear


def _padded(rows: torch.Tensor) -> torch.Tensor:
    """Round the number of rows up, by an eighth at most.

    oneDNN keeps a kernel for each shape, and hundreds of them fragment the heap by gigabytes.
    """
    missing = -len(rows) % (1 << max(len(rows).bit_length() - 4, 0))
    return torch.cat([rows, rows.new_zeros(missing, rows.shape[1])]) if missing else rows


class _OneDnnProduct(torch.autograd.Function):
    """The operator that torch's own compiler emits. It has no gradient of its own."""

    @staticmethod
    def forward(
        ctx: Any, left: torch.Tensor, right: torch.Tensor, bias: torch.Tensor | None
    ) -> torch.Tensor:
        ctx.save_for_backward(left, right)
        # With gaps between rows and between columns, oneDNN falls back on its slow reference code.
        right = right if right.T.is_contiguous() else right.contiguous()
        rows = left.reshape(-1, left.shape[-1])
        product = torch.ops.mkldnn._linear_pointwise(_padded(rows), right, bias, "none", [], "")
        # Detached, because autograd would not let a view be changed in place.
        return product[: len(rows)].view(*left.shape[:-1], -1).detach()

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        left, right = ctx.saved_tensors
        for_left, for_right, for_bias = ctx.needs_input_grad
        rows, inputs = gradient.reshape(-1, len(right)), left.reshape(-1, left.shape[-1])
        return (
            dot_rows(gradient, right.T) if for_left else None,
            rows.T @ inputs if for_right else None,
            rows.sum(dim=0) if for_bias else None,
        )
