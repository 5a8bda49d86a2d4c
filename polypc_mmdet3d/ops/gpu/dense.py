"""Linear maps that apply the norm before them and sum for the norm after them."""

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn import functional

from polypc_mmdet3d.ops.gpu.launch import launch_fused
from polypc_mmdet3d.ops.gpu.tiles import (
    CHANNELS,
    add_pair,
    affine_gradient,
    as_fp32,
    features_backward,
    grid_of,
    load_features,
    load_pair,
    load_repeats,
    load_tile,
    per_group,
    place,
    store_tile,
    zero_sums,
)
from polypc_mmdet3d.ops.layers.rows import Rows, padded

Gradients = tuple[Tensor, Tensor | None, Tensor]
_ROWS, _DEPTH, _ROWS_SUMMED = 128, 32, 1024


@triton.jit(do_not_specialize=["per_group"])
def multiply(
    values, affine, weight, starts, repeats, output, sums, inputs, outputs, per_group,
    ROWS: tl.constexpr, CHANNELS: tl.constexpr, DEPTH: tl.constexpr,
):  # fmt: skip
    segment = tl.program_id(1)
    piece, channels = place(outputs, CHANNELS)
    first, stop = tl.load(starts + segment) + piece * ROWS, tl.load(starts + segment + 1)
    if first < stop:
        rows = first + tl.arange(0, ROWS)[:, None]
        total = tl.zeros([ROWS, CHANNELS], tl.float32)
        for depth in range(0, inputs, DEPTH):
            inner = depth + tl.arange(0, DEPTH)
            left = load_features(values, affine, segment // per_group, rows, rows < stop, inner[None, :], inputs)
            inside = (inner[:, None] < inputs) & (channels < outputs)
            right = tl.load(weight + channels * inputs + inner[:, None], inside, other=0.0)
            total = tl.dot(left.to(right.dtype), right, total, input_precision="ieee")
        total = total.to(output.dtype.element_ty).to(tl.float32)
        store_tile(output, rows, rows < stop, channels, outputs, total)
        if sums is not None:
            counted = total * load_repeats(repeats, rows, rows < stop)
            add_pair(sums, segment, channels, outputs, counted, counted * total)


@triton.jit
def _load_gradient(gradient, output, d_sums, repeats, segment, rows, live, channels, width):
    tile = load_tile(gradient, rows, live, channels, width)
    if d_sums is not None:
        d_total, d_squares = load_pair(d_sums, segment, channels, width)
        of_sums = d_total + 2 * d_squares * load_tile(output, rows, live, channels, width)
        tile += load_repeats(repeats, rows, live) * of_sums
    return tile.to(gradient.dtype.element_ty)


@triton.jit(do_not_specialize=["per_group"])
def to_inputs(
    values, affine, weight, starts, repeats, output, gradient, d_sums, d_values, d_affine, inputs, outputs, per_group,
    ROWS: tl.constexpr, CHANNELS: tl.constexpr, DEPTH: tl.constexpr,
):  # fmt: skip
    segment = tl.program_id(1)
    piece, channels = place(inputs, CHANNELS)
    first, stop = tl.load(starts + segment) + piece * ROWS, tl.load(starts + segment + 1)
    if first < stop:
        rows = first + tl.arange(0, ROWS)[:, None]
        total = tl.zeros([ROWS, CHANNELS], tl.float32)
        for depth in range(0, outputs, DEPTH):
            inner = depth + tl.arange(0, DEPTH)
            left = _load_gradient(
                gradient, output, d_sums, repeats, segment, rows, rows < stop, inner[None, :], outputs
            )
            inside = (inner[:, None] < outputs) & (channels < inputs)
            right = tl.load(weight + inner[:, None] * inputs + channels, inside, other=0.0)
            total = tl.dot(left, right, total, input_precision="ieee")
        total = features_backward(
            total, values, affine, d_affine, segment // per_group, rows, rows < stop, channels, inputs
        )
        store_tile(d_values, rows, rows < stop, channels, inputs, total)


@triton.jit(do_not_specialize=["per_group"])
def to_weight(
    values, affine, starts, repeats, output, gradient, d_sums, d_weight, inputs, outputs, per_group,
    ROWS: tl.constexpr, CHANNELS: tl.constexpr, DEPTH: tl.constexpr,
):  # fmt: skip
    segment = tl.program_id(1)
    piece, channels = place(inputs, CHANNELS)
    blocks = tl.cdiv(outputs, CHANNELS)
    out_channels = piece % blocks * CHANNELS + tl.arange(0, CHANNELS)
    first, stop = tl.load(starts + segment) + piece // blocks * ROWS, tl.load(starts + segment + 1)
    if first < stop:
        total = tl.zeros([CHANNELS, CHANNELS], tl.float32)
        for depth in range(0, tl.minimum(stop - first, ROWS).to(tl.int32), DEPTH):
            rows = first + depth + tl.arange(0, DEPTH)[:, None]
            left = _load_gradient(
                gradient, output, d_sums, repeats, segment, rows, rows < stop, out_channels[None, :], outputs
            )
            right = load_features(values, affine, segment // per_group, rows, rows < stop, channels, inputs)
            total = tl.dot(tl.trans(left), right.to(left.dtype), total, input_precision="ieee")
        inside = (out_channels[:, None] < outputs) & (channels < inputs)
        tl.atomic_add(d_weight + out_channels[:, None] * inputs + channels, total, inside, sem="relaxed")


def dense(
    values: Tensor, affine: Tensor | None, weight: Tensor, rows: Rows, live: bool
) -> tuple[Tensor, Tensor | None]:
    weight = laid_out(weight, values)
    outputs, inputs = weight.shape
    output, sums = values.new_empty(rows.length, outputs), zero_sums(values, rows.segments, outputs) if live else None
    launch_fused(
        multiply, grid_of(rows.size, _ROWS, outputs, rows.segments),
        values, affine, weight, rows.starts, rows.repeats if live else None, output, sums,
        inputs, outputs, per_group(rows, affine), ROWS=_ROWS, CHANNELS=CHANNELS, DEPTH=_DEPTH,
    )  # fmt: skip
    return output, sums


def dense_backward(
    values: Tensor,
    affine: Tensor | None,
    weight: Tensor,
    output: Tensor | None,
    rows: Rows,
    gradient: Tensor,
    d_sums: Tensor | None,
) -> Gradients:
    whole = laid_out(weight, values)
    outputs, inputs = whole.shape
    d_values, d_affine, d_weight = torch.empty_like(values), affine_gradient(affine), weight.new_zeros(whole.shape)
    given = rows.starts, None if d_sums is None else rows.repeats, output, gradient, d_sums
    sizes = inputs, outputs, per_group(rows, affine)
    launch_fused(
        to_inputs, grid_of(rows.size, _ROWS, inputs, rows.segments), values, affine, whole, *given,
        d_values, d_affine, *sizes, ROWS=_ROWS, CHANNELS=CHANNELS, DEPTH=_DEPTH,
    )  # fmt: skip
    programs, segments = grid_of(rows.size, _ROWS_SUMMED, inputs, rows.segments)
    launch_fused(
        to_weight, (programs * triton.cdiv(outputs, CHANNELS), segments), values, affine, *given,
        d_weight, *sizes, ROWS=_ROWS_SUMMED, CHANNELS=CHANNELS, DEPTH=2 * _DEPTH,
    )  # fmt: skip
    return d_values, as_fp32(d_affine), d_weight[: len(weight), : weight.shape[1]]


def laid_out(weight: Tensor, values: Tensor) -> Tensor:
    """The same map, padded and in the precision of `values`."""
    missing = (0, values.shape[1] - weight.shape[1], 0, padded(len(weight)) - len(weight))
    if weight.dtype == values.dtype and weight.is_contiguous() and not any(missing) and not weight.data_ptr() % 16:
        return weight
    return functional.pad(weight.to(values.dtype), missing).contiguous()  # Always a copy, and so aligned.
