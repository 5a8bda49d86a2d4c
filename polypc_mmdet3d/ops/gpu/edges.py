"""The first values on the distinct edges of balls."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from polypc_mmdet3d.ops.gpu.launch import launch_fused
from polypc_mmdet3d.ops.gpu.tiles import (
    CHANNELS,
    add_pair,
    grid_of,
    load_balls,
    load_pair,
    load_repeats,
    load_tile,
    place,
    store_tile,
    zero_sums,
)
from polypc_mmdet3d.ops.layers.rows import Balls

_BALLS = 16


@triton.jit(do_not_specialize=["size", "count", "k"])
def subtract(
    of_points, of_centres, index, starts, repeats, values, sums, width, size, count, k,
    BALLS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    cloud = tl.program_id(1).to(tl.int64)
    piece, channels = place(width, CHANNELS)
    balls, exist, first, sizes = load_balls(starts, piece, count, BALLS)
    centre = load_tile(of_centres, balls, exist, channels, width)
    total, squares = tl.zeros([BALLS, CHANNELS], tl.float32), tl.zeros([BALLS, CHANNELS], tl.float32)
    for edge in range(tl.max(sizes)):
        points = cloud * size + tl.load(index + balls * k + edge, edge < sizes, other=0)
        tile = load_tile(of_points, points, edge < sizes, channels, width) - centre
        store_tile(values, first + edge, edge < sizes, channels, width, tile)
        counted = tile * load_repeats(repeats, first + edge, edge < sizes)
        total += counted
        squares += counted * tile
    if sums is not None:
        add_pair(sums, cloud, channels, width, total, squares)


@triton.jit(do_not_specialize=["size", "count", "k"])
def to_ends(
    of_points, of_centres, index, starts, repeats, gradient, d_sums, d_points, d_centres, width, size, count, k,
    BALLS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    cloud = tl.program_id(1).to(tl.int64)
    piece, channels = place(width, CHANNELS)
    balls, exist, first, sizes = load_balls(starts, piece, count, BALLS)
    centre = load_tile(of_centres, balls, exist, channels, width)
    d_total, d_squares = load_pair(d_sums, cloud, channels, width)
    total = tl.zeros([BALLS, CHANNELS], tl.float32)
    for edge in range(tl.max(sizes)):
        points = cloud * size + tl.load(index + balls * k + edge, edge < sizes, other=0)
        of_sums = d_total + 2 * d_squares * (load_tile(of_points, points, edge < sizes, channels, width) - centre)
        whole = load_tile(gradient, first + edge, edge < sizes, channels, width)
        whole += load_repeats(repeats, first + edge, edge < sizes) * of_sums
        tl.atomic_add(d_points + points * width + channels, whole, (edge < sizes) & (channels < width), sem="relaxed")
        total += whole
    store_tile(d_centres, balls, exist, channels, width, -total)


def difference(
    of_points: Tensor, of_centres: Tensor, balls: Balls, dtype: torch.dtype, live: bool
) -> tuple[Tensor, Tensor | None]:
    clouds, _, width = of_points.shape
    values = of_points.new_empty(balls.rows.length, width, dtype=dtype)
    sums = zero_sums(values, clouds, width) if live else None
    _launch(subtract, of_points, of_centres, balls, values, sums)
    return values, sums


def difference_backward(
    of_points: Tensor, of_centres: Tensor, balls: Balls, gradient: Tensor, d_sums: Tensor | None
) -> tuple[Tensor, Tensor]:
    d_sums = of_points.new_zeros(len(of_points), 2, of_points.shape[2]) if d_sums is None else d_sums
    gradients = torch.zeros_like(of_points), torch.empty_like(of_centres)
    _launch(to_ends, of_points, of_centres, balls, gradient, d_sums, *gradients)
    return gradients


def _launch(kernel: object, of_points: Tensor, of_centres: Tensor, balls: Balls, *tensors: Tensor | None) -> None:
    (clouds, size, width), (_, count, k) = of_points.shape, balls.index.shape
    launch_fused(
        kernel, grid_of(count, _BALLS, width, clouds), of_points, of_centres, balls.index.contiguous(), balls.starts,
        balls.rows.repeats, *tensors, width, size, count, k, BALLS=_BALLS, CHANNELS=CHANNELS,
    )  # fmt: skip
