"""A linear map pooled over balls while each tile is in the cache."""

from collections.abc import Callable

import numpy as np
import torch
from numba import prange
from torch import Tensor

from polypc_mmdet3d.ops.cpu.dense import Gradients, collected, dense, gradient_buffers, product, product_backward
from polypc_mmdet3d.ops.cpu.launch import helper, kernel
from polypc_mmdet3d.ops.cpu.tiles import features_of, or_empty, partial_sums, scratch, share, tiles_of
from polypc_mmdet3d.ops.cpu.vectors import LANES, add_to, fma, load, splat, store, where_equal, where_greater
from polypc_mmdet3d.ops.layers.rows import Balls, pad_channels, padded

_MOST_KEPT = 2**23
"""An output with more elements is computed again when it is needed, if its input is at most `_NARROW` wide."""
_NARROW = 96


@helper
def _pool(output, affine, starts, repeats, extremes, winners, active):
    zero, one = splat(0), splat(1)
    for column in range(0, output.shape[1], LANES):
        scale, shift, total, count = load(affine, 0, column), load(affine, 1, column), zero, zero
        sign = where_greater(zero, scale, zero - one, one)
        for ball in range(len(starts) - 1):
            best, winner, place = splat(-np.inf), zero, zero
            for row in range(starts[ball] - starts[0], starts[ball + 1] - starts[0]):
                value = load(output, row, column)
                counted = where_greater(fma(value, scale, shift), zero, splat(repeats[row]), zero)
                total, count, signed = fma(counted, value, total), count + counted, value * sign
                winner, best = where_greater(signed, best, place, winner), where_greater(signed, best, signed, best)
                place = place + one
            store(extremes, ball, column, best * sign)
            store(winners, ball, column, winner)
        add_to(active, 0, column, total)
        add_to(active, 1, column, count)


@helper
def _forward_part(
    part, parts, tiles, values, affine, weight, kept, own_affine, starts, repeats, extremes, winners, active
):
    mine, most = share(tiles, part, parts)
    inputs, outputs = scratch(most, values.shape[1]), scratch(most, weight.shape[1])
    for tile in range(len(mine)):
        cloud, rows, balls = mine[tile, 0], slice(mine[tile, 1], mine[tile, 2]), slice(mine[tile, 3], mine[tile, 4] + 1)
        output = kept[rows]
        if not len(kept):
            output = product(
                features_of(values[rows], affine, cloud * len(affine) // len(active), inputs), weight, outputs
            )
        own = own_affine[cloud * len(own_affine) // len(active)]
        _pool(output, own, starts[balls], repeats[rows], extremes[balls], winners[balls], active[cloud])


@kernel
def _forward(tiles, values, affine, weight, kept, own_affine, starts, repeats, extremes, winners, active):
    for part in prange(len(active)):
        _forward_part(
            part, len(active), tiles, values, affine, weight, kept, own_affine, starts, repeats,
            extremes, winners, active[part],
        )  # fmt: skip


@helper
def _unpool(output, affine, starts, repeats, winners, d_sums, d_extremes, d_active, gradient):
    zero = splat(0)
    for ball in range(len(starts) - 1):
        first = starts[ball] - starts[0]
        for row in range(first, starts[ball + 1] - starts[0]):
            count, place = splat(repeats[row]), splat(row - first)
            for column in range(0, output.shape[1], LANES):
                value = load(output, row, column)
                normed = fma(value, load(affine, 0, column), load(affine, 1, column))
                each = fma(value + value, load(d_sums, 1, column), load(d_sums, 0, column))
                each = each + where_greater(normed, zero, load(d_active, 0, column), zero)
                won = where_equal(load(winners, ball, column), place, load(d_extremes, ball, column), zero)
                store(gradient, row, column, fma(count, each, won))
    return gradient[: len(output)]


@helper
def _backward_part(
    part, parts, tiles, values, affine, weight, transposed, kept, own_affine, starts, repeats, winners,
    d_sums, d_extremes, d_active, d_values, d_affine, d_weight,
):  # fmt: skip
    mine, most = share(tiles, part, parts)
    inputs, outputs = scratch(most, values.shape[1]), scratch(most, transposed.shape[1])
    for tile in range(len(mine)):
        cloud, rows, balls = mine[tile, 0], slice(mine[tile, 1], mine[tile, 2]), slice(mine[tile, 3], mine[tile, 4] + 1)
        group = cloud * len(affine) // len(d_active)
        features = features_of(values[rows], affine, group, inputs)
        output = kept[rows] if len(kept) else product(features, transposed, outputs)
        gradient = _unpool(
            output, own_affine[cloud * len(own_affine) // len(d_active)], starts[balls], repeats[rows], winners[balls],
            d_sums[cloud], d_extremes[balls], d_active[cloud:], outputs,
        )  # fmt: skip
        product_backward(values[rows], affine, group, features, weight, gradient, d_values[rows], d_affine, d_weight)


@kernel
def _backward(
    tiles, values, affine, weight, transposed, kept, own_affine, starts, repeats, winners,
    d_sums, d_extremes, d_active, d_values, d_affine, d_weight,
):  # fmt: skip
    for part in prange(len(d_weight)):
        _backward_part(
            part, len(d_weight), tiles, values, affine, weight, transposed, kept, own_affine, starts, repeats, winners,
            d_sums, d_extremes, d_active, d_values, d_affine[part], d_weight[part],
        )  # fmt: skip


def pooled_dense(
    values: Tensor,
    affine: Tensor | None,
    weight: Tensor,
    balls: Balls,
    live: bool,
    affine_of: Callable[[Tensor | None], Tensor],
) -> tuple[Tensor, Tensor | None, Tensor, Tensor, Tensor, Tensor]:
    rows, width = balls.rows, padded(len(weight))
    keep = weight.shape[1] > _NARROW or rows.length * width <= _MOST_KEPT
    kept, sums = dense(values, affine, weight, rows, live, keep) if live else (or_empty(None, 2), None)
    own_affine = affine_of(sums)
    extremes, winners = (values.new_empty(len(balls.starts) - 1, width) for _ in range(2))
    active = partial_sums(rows.segments, 2, width)
    inputs = values, or_empty(affine, 3), pad_channels(weight.T), kept, own_affine, balls.starts, rows.repeats
    _forward(tiles_of(rows), *inputs, extremes, winners, active)
    return kept, sums, own_affine, extremes, winners, active.sum(0)


def pooled_dense_backward(
    values: Tensor,
    affine: Tensor | None,
    weight: Tensor,
    kept: Tensor,
    own_affine: Tensor,
    winners: Tensor,
    balls: Balls,
    d_sums: Tensor | None,
    d_extremes: Tensor,
    d_active: Tensor,
) -> Gradients:
    buffers = gradient_buffers(values, affine, weight)
    d_sums = torch.zeros(len(d_active), 2, d_active.shape[1]) if d_sums is None else d_sums
    inputs = values, or_empty(affine, 3), pad_channels(weight), pad_channels(weight.T), kept, own_affine
    _backward(
        tiles_of(balls.rows), *inputs, balls.starts, balls.rows.repeats, winners, d_sums, d_extremes, d_active, *buffers
    )
    return collected(affine, weight, *buffers)
