"""Linear maps that apply the norm before them and sum for the norm after them, a tile at a time."""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from polypc_mmdet3d.ops.cpu.launch import helper, kernel
from polypc_mmdet3d.ops.cpu.matmul import matmul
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
from polypc_mmdet3d.ops.cpu.vectors import LANES, fma, load, splat, store
from polypc_mmdet3d.ops.layers.rows import Rows, pad_channels, padded

Gradients = tuple[Tensor, Tensor | None, Tensor]
"""Of the values, the affine and the weight."""


@helper
def product(features: np.ndarray, transposed_weight: np.ndarray, output: np.ndarray) -> np.ndarray:
    matmul(features[:, : len(transposed_weight)], transposed_weight, output, np.bool_(False))
    return output[: len(features)]


@helper
def product_backward(
    values: np.ndarray,
    affine: np.ndarray,
    group: int,
    features: np.ndarray,
    weight: np.ndarray,
    gradient: np.ndarray,
    d_values: np.ndarray,
    d_affine: np.ndarray,
    d_weight: np.ndarray,
) -> None:
    """From a tile's whole `gradient`. `d_weight` is transposed."""
    matmul(features[:, : len(d_weight)].T, gradient, d_weight, np.bool_(True))
    product(gradient, weight, d_values)
    if len(affine):
        features_backward(values, affine[group], d_values, d_affine[group])


@helper
def _forward_part(part, parts, tiles, segments, values, affine, weight, repeats, output, sums):
    mine, most = share(tiles, part, parts)
    inputs, outputs = scratch(most, values.shape[1]), scratch(most, weight.shape[1])
    for tile in range(len(mine)):
        segment, rows = mine[tile, 0], slice(mine[tile, 1], mine[tile, 2])
        features = features_of(values[rows], affine, segment * len(affine) // segments, inputs)
        result = product(features, weight, output[rows] if len(output) else outputs)
        if len(sums):
            add_sums(result, repeats[rows], sums[segment])


@kernel
def _forward(tiles, segments, values, affine, weight, repeats, output, sums):
    for part in prange(len(sums)):
        _forward_part(part, len(sums), tiles, segments, values, affine, weight, repeats, output, sums[part])


@helper
def _with_sums(gradient, output, repeats, d_sums, buffer):
    for row in range(len(gradient)):
        count = splat(repeats[row] if len(repeats) else np.float32(1))
        for column in range(0, gradient.shape[1], LANES):
            value = load(output, row, column)
            of_sums = fma(value + value, load(d_sums, 1, column), load(d_sums, 0, column))
            store(buffer, row, column, fma(count, of_sums, load(gradient, row, column)))
    return buffer[: len(gradient)]


@helper
def _backward_part(
    part,
    parts,
    tiles,
    segments,
    values,
    affine,
    weight,
    repeats,
    output,
    gradient,
    d_sums,
    d_values,
    d_affine,
    d_weight,
):
    mine, most = share(tiles, part, parts)
    inputs, outputs = scratch(most, values.shape[1]), scratch(most, gradient.shape[1])
    for tile in range(len(mine)):
        segment, rows = mine[tile, 0], slice(mine[tile, 1], mine[tile, 2])
        group, whole = segment * len(affine) // segments, gradient[rows]
        if len(d_sums):
            whole = _with_sums(whole, output[rows], repeats[rows], d_sums[segment], outputs)
        features = features_of(values[rows], affine, group, inputs)
        product_backward(values[rows], affine, group, features, weight, whole, d_values[rows], d_affine, d_weight)


@kernel
def _backward(tiles, segments, values, affine, weight, repeats, output, gradient, d_sums, d_values, d_affine, d_weight):
    for part in prange(len(d_weight)):
        _backward_part(
            part, len(d_weight), tiles, segments, values, affine, weight, repeats, output, gradient, d_sums,
            d_values, d_affine[part], d_weight[part],
        )  # fmt: skip


def dense(
    values: Tensor, affine: Tensor | None, weight: Tensor, rows: Rows, live: bool, keep: bool = True
) -> tuple[Tensor, Tensor | None]:
    """Without `keep`, the output is empty."""
    width = padded(len(weight))
    output, sums = new_rows(rows.length if keep else 0, width), partial_sums(rows.segments, 2, width, wanted=live)
    inputs = values, or_empty(affine, 3), pad_channels(weight.T), or_empty(rows.repeats, 1)
    _forward(tiles_of(rows), rows.segments, *inputs, output, sums)
    return output, sums.sum(0) if live else None


def dense_backward(
    values: Tensor,
    affine: Tensor | None,
    weight: Tensor,
    output: Tensor | None,
    rows: Rows,
    gradient: Tensor,
    d_sums: Tensor | None,
) -> Gradients:
    buffers = gradient_buffers(values, affine, weight)
    inputs = values, or_empty(affine, 3), pad_channels(weight), or_empty(rows.repeats, 1), or_empty(output, 2)
    _backward(tiles_of(rows), rows.segments, *inputs, gradient, or_empty(d_sums, 3), *buffers)
    return collected(affine, weight, *buffers)


def gradient_buffers(values: Tensor, affine: Tensor | None, weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    d_weight = values.new_zeros(torch.get_num_threads(), weight.shape[1], padded(len(weight)))
    return new_rows(*values.shape), partial_sums(*or_empty(affine, 3).shape), d_weight


def collected(affine: Tensor | None, weight: Tensor, d_values: Tensor, d_affine: Tensor, d_weight: Tensor) -> Gradients:
    return d_values, None if affine is None else d_affine.sum(0).float(), d_weight.sum(0).T[: len(weight)]


def laid_out(weight: Tensor, values: Tensor) -> Tensor:
    """The same map, padded and stored transposed, which `dense` then need not copy."""
    return pad_channels(weight.T).T
