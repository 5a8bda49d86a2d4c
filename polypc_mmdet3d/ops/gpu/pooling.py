"""A linear map pooled over balls. Its output lives only while it is pooled, and backward computes it again."""

from collections.abc import Callable

import torch
import triton
import triton.language as tl
from torch import Tensor

from polypc_mmdet3d.ops.gpu.dense import Gradients, dense, dense_backward
from polypc_mmdet3d.ops.gpu.launch import launch_fused
from polypc_mmdet3d.ops.gpu.tiles import (
    CHANNELS,
    add_pair,
    grid_of,
    load_balls,
    load_pair,
    load_repeats,
    load_tile,
    per_group,
    place,
    store_tile,
    zero_sums,
)
from polypc_mmdet3d.ops.layers.rows import Balls

_BALLS = 16


@triton.jit(do_not_specialize=["count", "per_group"])
def pool(
    output, affine, starts, repeats, extremes, winners, active, width, count, per_group,
    BALLS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    piece, channels = place(width, CHANNELS)
    balls, exist, first, sizes = load_balls(starts, piece, count, BALLS)
    scale, shift = load_pair(affine, tl.program_id(1) // per_group, channels, width)
    sign = tl.where(scale < 0, -1.0, 1.0)
    best = tl.full([BALLS, CHANNELS], float("-inf"), tl.float32)
    winner = tl.zeros([BALLS, CHANNELS], tl.int32)
    total, counts = tl.zeros([BALLS, CHANNELS], tl.float32), tl.zeros([BALLS, CHANNELS], tl.float32)
    for edge in range(tl.max(sizes)):
        tile = load_tile(output, first + edge, edge < sizes, channels, width)
        counted = tl.where(tile * scale + shift > 0, load_repeats(repeats, first + edge, edge < sizes), 0.0)
        total += counted * tile
        counts += counted
        better = (tile * sign > best) & (edge < sizes)
        winner, best = tl.where(better, edge, winner), tl.where(better, tile * sign, best)
    store_tile(extremes, balls, exist, channels, width, best * sign)
    store_tile(winners, balls, exist, channels, width, winner)
    add_pair(active, tl.program_id(1), channels, width, total, counts)


@triton.jit(do_not_specialize=["count", "per_group"])
def unpool(
    output, affine, starts, repeats, winners, d_sums, d_extremes, d_active, width, count, per_group,
    BALLS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    """Overwrite `output` with its whole gradient."""
    cloud = tl.program_id(1)
    piece, channels = place(width, CHANNELS)
    balls, exist, first, sizes = load_balls(starts, piece, count, BALLS)
    scale, shift = load_pair(affine, cloud // per_group, channels, width)
    d_total, d_squares = load_pair(d_sums, cloud, channels, width)
    if_active = tl.load(d_active + cloud * width + channels, channels < width, other=0.0)
    winner, if_won = (
        load_tile(winners, balls, exist, channels, width),
        load_tile(d_extremes, balls, exist, channels, width),
    )
    for edge in range(tl.max(sizes)):
        tile = load_tile(output, first + edge, edge < sizes, channels, width)
        each = d_total + 2 * d_squares * tile + tl.where(tile * scale + shift > 0, if_active, 0.0)
        whole = load_repeats(repeats, first + edge, edge < sizes) * each + tl.where(winner == edge, if_won, 0.0)
        store_tile(output, first + edge, edge < sizes, channels, width, whole)


def pooled_dense(
    values: Tensor,
    affine: Tensor | None,
    weight: Tensor,
    balls: Balls,
    live: bool,
    affine_of: Callable[[Tensor | None], Tensor],
) -> tuple[None, Tensor | None, Tensor, Tensor, Tensor, Tensor]:
    output, sums = dense(values, affine, weight, balls.rows, live)
    own_affine, (clouds, count, _), width = affine_of(sums), balls.index.shape, output.shape[1]
    extremes, active = own_affine.new_empty(clouds * count, width), zero_sums(values, clouds, width)
    winners = torch.empty_like(extremes, dtype=torch.int16)
    launch_fused(
        pool, grid_of(count, _BALLS, width, clouds), output, own_affine, balls.starts, balls.rows.repeats,
        extremes, winners, active, width, count, per_group(balls.rows, own_affine), BALLS=_BALLS, CHANNELS=CHANNELS,
    )  # fmt: skip
    return None, sums, own_affine, extremes, winners, active


def pooled_dense_backward(
    values: Tensor,
    affine: Tensor | None,
    weight: Tensor,
    kept: None,
    own_affine: Tensor,
    winners: Tensor,
    balls: Balls,
    d_sums: Tensor | None,
    d_extremes: Tensor,
    d_active: Tensor,
) -> Gradients:
    output, _ = dense(values, affine, weight, balls.rows, live=False)
    (clouds, count, _), width = balls.index.shape, output.shape[1]
    d_sums = d_active.new_zeros(clouds, 2, width) if d_sums is None else d_sums
    launch_fused(
        unpool, grid_of(count, _BALLS, width, clouds), output, own_affine, balls.starts, balls.rows.repeats, winners,
        d_sums, d_extremes, d_active, width, count, per_group(balls.rows, own_affine), BALLS=_BALLS, CHANNELS=CHANNELS,
    )  # fmt: skip
    return dense_backward(values, affine, weight, None, balls.rows, output, None)
