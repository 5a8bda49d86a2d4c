"""Norm, skip connection and ReLU in one pass, and the sums for a norm that follows no linear map."""

import torch
import triton
import triton.language as tl
from torch import Tensor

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
    load_tile,
    per_group,
    place,
    store_tile,
)
from polypc_mmdet3d.ops.layers.rows import Rows

_ROWS = 64


@triton.jit(do_not_specialize=["per_group"])
def add_and_clip(
    values, affine, skip, skip_affine, starts, output, gradient, d_affine, d_skip, d_skip_affine, width, per_group,
    ROWS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    """Given a `gradient`, run backward, and write the gradient of `values` to `output`."""
    segment = tl.program_id(1)
    group = segment // per_group
    piece, channels = place(width, CHANNELS)
    first, stop = tl.load(starts + segment) + piece * ROWS, tl.load(starts + segment + 1)
    if first < stop:
        rows = first + tl.arange(0, ROWS)[:, None]
        live = rows < stop
        tile = load_tile(values, rows, live, channels, width)
        scale, shift = load_pair(affine, group, channels, width)
        total = tile * scale + shift
        if skip is not None:
            total += load_features(skip, skip_affine, group, rows, live, channels, width)
        if gradient is None:
            store_tile(output, rows, live, channels, width, tl.where(total < 0, 0.0, total))
        else:
            passed = tl.where(total > 0, load_tile(gradient, rows, live, channels, width), 0.0)
            add_pair(d_affine, group, channels, width, passed * tile, passed)
            store_tile(output, rows, live, channels, width, passed * scale)
            if skip is not None:
                passed = features_backward(passed, skip, skip_affine, d_skip_affine, group, rows, live, channels, width)
                store_tile(d_skip, rows, live, channels, width, passed)


def sums(values: Tensor, rows: Rows) -> Tensor:
    variance, mean = torch.var_mean(values.view(rows.segments, rows.size, -1).float(), 1, correction=0)
    return torch.stack([mean.double(), variance + mean.double().square()], 1) * rows.size


def activate(values: Tensor, affine: Tensor, skip: Tensor | None, skip_affine: Tensor | None, rows: Rows) -> Tensor:
    return _launch(values, affine, skip, skip_affine, rows, None, None, None, None)


def activate_backward(
    values: Tensor, affine: Tensor, skip: Tensor | None, skip_affine: Tensor | None, rows: Rows, gradient: Tensor
) -> tuple[Tensor | None, ...]:
    d_affine, d_skip_affine = affine_gradient(affine), affine_gradient(skip_affine)
    d_skip = None if skip is None else torch.empty_like(skip)
    d_values = _launch(values, affine, skip, skip_affine, rows, gradient, d_affine, d_skip, d_skip_affine)
    return d_values, as_fp32(d_affine), d_skip, as_fp32(d_skip_affine)


def _launch(
    values: Tensor,
    affine: Tensor,
    skip: Tensor | None,
    skip_affine: Tensor | None,
    rows: Rows,
    *backward: Tensor | None,
) -> Tensor:
    output, width = torch.empty_like(values), values.shape[1]
    launch_fused(
        add_and_clip, grid_of(rows.size, _ROWS, width, rows.segments), values, affine, skip, skip_affine, rows.starts,
        output, *backward, width, per_group(rows, affine), ROWS=_ROWS, CHANNELS=CHANNELS,
    )  # fmt: skip
    return output
