"""Norm, skip connection and ReLU in one pass, and the sums for a norm that follows no linear map."""

import torch
from numba import prange
from torch import Tensor

from polypc_mmdet3d.ops.cpu.launch import helper, kernel
from polypc_mmdet3d.ops.cpu.tiles import (
    add_sums,
    features_backward,
    features_of,
    new_rows,
    or_empty,
    partial_sums,
    scratch,
    share,
    tiles_of,
)
from polypc_mmdet3d.ops.cpu.vectors import LANES, add_to, fma, load, splat, store, where_greater
from polypc_mmdet3d.ops.layers.rows import Rows


@helper
def _activate(values, affine, added, output):
    zero = splat(0)
    for row in range(len(values)):
        for column in range(0, values.shape[1], LANES):
            total = fma(load(values, row, column), load(affine, 0, column), load(affine, 1, column))
            if len(added):
                total = total + load(added, row, column)
            store(output, row, column, where_greater(zero, total, zero, total))


@helper
def _forward_part(part, parts, tiles, segments, values, affine, skip, skip_affine, output):
    mine, most = share(tiles, part, parts)
    buffer = scratch(most, values.shape[1])
    for tile in range(len(mine)):
        group, rows = mine[tile, 0] * len(affine) // segments, slice(mine[tile, 1], mine[tile, 2])
        _activate(values[rows], affine[group], features_of(skip[rows], skip_affine, group, buffer), output[rows])


@kernel
def _forward(parts, tiles, segments, values, affine, skip, skip_affine, output):
    for part in prange(parts):
        _forward_part(part, parts, tiles, segments, values, affine, skip, skip_affine, output)


@helper
def _through_relu(values, affine, output, gradient, d_values, d_affine, d_added):
    zero = splat(0)
    for row in range(len(values)):
        for column in range(0, values.shape[1], LANES):
            passed = where_greater(load(output, row, column), zero, load(gradient, row, column), zero)
            store(d_added, row, column, passed)
            store(d_values, row, column, passed * load(affine, 0, column))
    for column in range(0, values.shape[1], LANES):
        d_scale = d_shift = zero
        for row in range(len(values)):
            passed = load(d_added, row, column)
            d_scale, d_shift = fma(passed, load(values, row, column), d_scale), d_shift + passed
        add_to(d_affine, 0, column, d_scale)
        add_to(d_affine, 1, column, d_shift)


@helper
def _backward_part(
    part, parts, tiles, segments, values, affine, skip, skip_affine, gradient, d_values, d_affine, d_skip, d_skip_affine
):
    mine, most = share(tiles, part, parts)
    output = scratch(most, values.shape[1])
    for tile in range(len(mine)):
        group, rows = mine[tile, 0] * len(affine) // segments, slice(mine[tile, 1], mine[tile, 2])
        _activate(values[rows], affine[group], features_of(skip[rows], skip_affine, group, output), output)
        d_added = d_skip[rows] if len(skip) else output
        _through_relu(values[rows], affine[group], output, gradient[rows], d_values[rows], d_affine[group], d_added)
        if len(skip_affine):
            features_backward(skip[rows], skip_affine[group], d_added, d_skip_affine[group])


@kernel
def _backward(tiles, segments, values, affine, skip, skip_affine, gradient, d_values, d_affine, d_skip, d_skip_affine):
    for part in prange(len(d_affine)):
        _backward_part(
            part, len(d_affine), tiles, segments, values, affine, skip, skip_affine, gradient,
            d_values, d_affine[part], d_skip, d_skip_affine[part],
        )  # fmt: skip


@kernel
def _sum(tiles, values, repeats, sums):
    for part in prange(len(sums)):
        mine, _ = share(tiles, part, len(sums))
        for tile in range(len(mine)):
            add_sums(values[mine[tile, 1] : mine[tile, 2]], repeats, sums[part, mine[tile, 0]])


def sums(values: Tensor, rows: Rows) -> Tensor:
    partial = partial_sums(rows.segments, 2, values.shape[1])
    _sum(tiles_of(rows), values, or_empty(None, 1), partial)
    return partial.sum(0)


def activate(values: Tensor, affine: Tensor, skip: Tensor | None, skip_affine: Tensor | None, rows: Rows) -> Tensor:
    output = new_rows(*values.shape)
    inputs = values, affine, or_empty(skip, 2), or_empty(skip_affine, 3)
    _forward(torch.get_num_threads(), tiles_of(rows), rows.segments, *inputs, output)
    return output


def activate_backward(
    values: Tensor, affine: Tensor, skip: Tensor | None, skip_affine: Tensor | None, rows: Rows, gradient: Tensor
) -> tuple[Tensor, Tensor, Tensor | None, Tensor | None]:
    inputs = values, affine, or_empty(skip, 2), or_empty(skip_affine, 3)
    d_values, d_skip = new_rows(*values.shape), new_rows(*inputs[2].shape)
    d_affine, d_skip_affine = partial_sums(*affine.shape), partial_sums(*inputs[3].shape)
    _backward(tiles_of(rows), rows.segments, *inputs, gradient, d_values, d_affine, d_skip, d_skip_affine)
    return (
        d_values,
        d_affine.sum(0).float(),
        None if skip is None else d_skip,
        None if skip_affine is None else d_skip_affine.sum(0).float(),
    )
