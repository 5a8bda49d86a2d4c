"""The first values on the distinct edges of balls."""

import torch
from numba import prange
from torch import Tensor

from polypc_mmdet3d.ops.cpu.launch import helper, kernel
from polypc_mmdet3d.ops.cpu.tiles import add_sums, new_rows, partial_sums, share, tiles_of
from polypc_mmdet3d.ops.cpu.vectors import LANES, add_to, fma, load, splat, store
from polypc_mmdet3d.ops.layers.rows import Balls


@helper
def _forward_part(part, parts, tiles, of_points, of_centres, index, starts, repeats, values, sums):
    mine, _ = share(tiles, part, parts)
    for tile in range(len(mine)):
        cloud, rows = mine[tile, 0], slice(mine[tile, 1], mine[tile, 2])
        points = of_points[cloud]
        for ball in range(mine[tile, 3], mine[tile, 4]):
            for row in range(starts[ball], starts[ball + 1]):
                point = index[ball, row - starts[ball]]
                for column in range(0, values.shape[1], LANES):
                    store(values, row, column, load(points, point, column) - load(of_centres, ball, column))
        if len(sums):
            add_sums(values[rows], repeats[rows], sums[cloud])


@kernel
def _forward(tiles, of_points, of_centres, index, starts, repeats, values, sums):
    for part in prange(len(sums)):
        _forward_part(part, len(sums), tiles, of_points, of_centres, index, starts, repeats, values, sums[part])


@helper
def _backward_cloud(points, centres, index, starts, repeats, gradient, d_sums, d_points, d_centres):
    for ball in range(len(index)):
        for row in range(starts[ball], starts[ball + 1]):
            point, count = index[ball, row - starts[ball]], splat(repeats[row])
            for column in range(0, gradient.shape[1], LANES):
                value = load(points, point, column) - load(centres, ball, column)
                of_sums = fma(value + value, load(d_sums, 1, column), load(d_sums, 0, column))
                whole = fma(count, of_sums, load(gradient, row, column))
                add_to(d_points, point, column, whole)
                add_to(d_centres, ball, column, splat(0) - whole)


@kernel
def _backward(of_points, of_centres, index, starts, repeats, gradient, d_sums, d_points, d_centres):
    """One thread owns a cloud, so its points' gradients add up in a fixed order."""
    for cloud in prange(len(index)):
        _backward_cloud(
            of_points[cloud], of_centres[cloud], index[cloud], starts[cloud], repeats, gradient, d_sums[cloud],
            d_points[cloud], d_centres[cloud],
        )  # fmt: skip


def difference(
    of_points: Tensor, of_centres: Tensor, balls: Balls, dtype: torch.dtype, live: bool
) -> tuple[Tensor, Tensor | None]:
    rows, width = balls.rows, of_points.shape[-1]
    values, sums = new_rows(rows.length, width), partial_sums(rows.segments, 2, width, wanted=live)
    inputs = of_points, of_centres.flatten(0, 1), balls.index.flatten(0, 1).contiguous(), balls.starts, rows.repeats
    _forward(tiles_of(rows, balls), *inputs, values, sums)
    return values, sums.sum(0) if live else None


def difference_backward(
    of_points: Tensor, of_centres: Tensor, balls: Balls, gradient: Tensor, d_sums: Tensor | None
) -> tuple[Tensor, Tensor]:
    clouds, count, width = of_centres.shape
    d_sums = torch.zeros(clouds, 2, width) if d_sums is None else d_sums
    gradients = torch.zeros_like(of_points), torch.zeros_like(of_centres)
    starts = balls.starts.unfold(0, count + 1, count).contiguous()
    _backward(of_points, of_centres, balls.index.contiguous(), starts, balls.rows.repeats, gradient, d_sums, *gradients)
    return gradients
