"""Grouping and interpolation as one differentiable op, a weighted sum of rows, for any pair of kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor


@dataclass(frozen=True)
class RowKernels:
    """Both take `index` (B, M, K) and `weights` of that shape, or None for ones."""

    gather: Callable[[Tensor, Tensor, Tensor | None], Tensor]
    """From features (B, N, C) to sums (B, M, C)."""
    scatter: Callable[[Tensor, Tensor, Tensor | None, int], Tensor]
    """Its transpose, given N."""

    def group_points(self, features: Tensor, index: Tensor) -> Tensor:
        return _SumRows.apply(features, index[..., None], None, self)

    def three_interpolate(self, features: Tensor, index: Tensor, weights: Tensor) -> Tensor:
        return _SumRows.apply(features, index, weights, self)


class _SumRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, index: Tensor, weights: Any, kernels: RowKernels) -> Tensor:
        ctx.save_for_backward(index, weights)
        ctx.kernels, ctx.size = kernels, features.shape[1]
        return kernels.gather(features.detach(), index, weights)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return ctx.kernels.scatter(gradient.detach().contiguous(), *ctx.saved_tensors, ctx.size), None, None, None
