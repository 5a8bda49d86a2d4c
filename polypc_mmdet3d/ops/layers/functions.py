"""The autograd functions of a fused chain, on any backend's kernels.

An input comes as `values` and an optional `affine`, as in `FusedChain`. `sums` are (segments, 2, C) in fp64: of an
output and of its square, counting repeats. They are differentiable, so a norm's gradient needs no code here, and each
backward is one pass: it adds repeats * (d_sums[0] + 2 * output * d_sums[1]) to the output's gradient as it reads it.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from polypc_mmdet3d.ops.layers.rows import Balls, Rows


class Difference(Function):
    """An edge's value is `of_points` at its point less `of_centres` at its centre."""

    @staticmethod
    def forward(
        ctx: Any, kernels: Any, of_points: Tensor, of_centres: Tensor, balls: Balls, dtype: torch.dtype, live: bool
    ) -> tuple[Tensor, Tensor | None]:
        ctx.kernels, ctx.balls = kernels, balls
        ctx.save_for_backward(of_points, of_centres)
        return kernels.difference(of_points, of_centres, balls, dtype, live)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor, d_sums: Tensor | None) -> tuple[Tensor | None, ...]:
        gradients = ctx.kernels.difference_backward(
            *ctx.saved_tensors, ctx.balls, gradient.contiguous(), _dense(d_sums)
        )
        return None, *gradients, None, None, None


class Summed(Function):
    """The values of points as they are, with their sums."""

    @staticmethod
    def forward(ctx: Any, kernels: Any, values: Tensor, rows: Rows) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(values)
        return values.view_as(values), kernels.sums(values, rows)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor, d_sums: Tensor) -> tuple[None, Tensor, None]:
        by_segment = (len(d_sums), -1, gradient.shape[1])
        d_total, d_squares = d_sums.float()[:, :, None].unbind(1)
        whole = (gradient.reshape(by_segment) + d_total).addcmul_(ctx.saved_tensors[0].view(by_segment), 2 * d_squares)
        return None, whole.view_as(gradient).to(gradient.dtype), None


class Dense(Function):
    """A linear map of the features."""

    @staticmethod
    def forward(
        ctx: Any, kernels: Any, values: Tensor, affine: Tensor | None, weight: Tensor, rows: Rows, live: bool
    ) -> tuple[Tensor, Tensor | None]:
        output, sums = kernels.dense(values, affine, weight, rows, live)
        ctx.kernels, ctx.rows = kernels, rows
        ctx.save_for_backward(values, affine, weight, output if live else None)
        return output, sums

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor, d_sums: Tensor | None) -> tuple[Tensor | None, ...]:
        gradients = ctx.kernels.dense_backward(*ctx.saved_tensors, ctx.rows, gradient.contiguous(), _dense(d_sums))
        return None, *gradients, None, None


class PooledDense(Function):
    """A linear map of which only pooled values come back; `affine_of` gives its norm from its sums.

    Returns the sums, each ball's value that the norm makes greatest, and each cloud's sum and count of the values that
    the norm makes positive.
    """

    @staticmethod
    def forward(
        ctx: Any,
        kernels: Any,
        values: Tensor,
        affine: Tensor | None,
        weight: Tensor,
        balls: Balls,
        live: bool,
        affine_of: Callable[[Tensor | None], Tensor],
    ) -> tuple[Tensor | None, Tensor, Tensor, Tensor]:
        kept, sums, own_affine, extremes, winners, active = kernels.pooled_dense(
            values, affine, weight, balls, live, affine_of
        )
        ctx.kernels, ctx.balls = kernels, balls
        ctx.save_for_backward(values, affine, weight, kept, own_affine, winners)
        active_sums, active_counts = active[:, 0].float().contiguous(), active[:, 1].float().contiguous()
        ctx.mark_non_differentiable(active_counts)
        return sums, extremes, active_sums, active_counts

    @staticmethod
    @once_differentiable
    def backward(
        ctx: Any, d_sums: Tensor | None, d_extremes: Tensor, d_active: Tensor, _: Any
    ) -> tuple[Tensor | None, ...]:
        pooled = _dense(d_sums), d_extremes.contiguous(), d_active.contiguous()
        return None, *ctx.kernels.pooled_dense_backward(*ctx.saved_tensors, ctx.balls, *pooled), None, None, None


class Activate(Function):
    """relu(values * scale + shift + the features of an optional skip connection)."""

    @staticmethod
    def forward(
        ctx: Any,
        kernels: Any,
        values: Tensor,
        affine: Tensor,
        skip: Tensor | None,
        skip_affine: Tensor | None,
        rows: Rows,
    ) -> Tensor:
        ctx.kernels, ctx.rows = kernels, rows
        ctx.save_for_backward(values, affine, skip, skip_affine)
        return kernels.activate(values, affine, skip, skip_affine, rows)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return None, *ctx.kernels.activate_backward(*ctx.saved_tensors, ctx.rows, gradient.contiguous()), None


def _dense(d_sums: Tensor | None) -> Tensor | None:
    return None if d_sums is None else d_sums.float().contiguous()
