"""Weighted sums of rows and their transpose. Both add in fp32, the transpose with atomics."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from polypc_mmdet3d.ops.gpu.launch import launch
from polypc_mmdet3d.ops.rows import RowKernels

_ROWS, _CHANNELS = 32, 64


@triton.jit(do_not_specialize=["size", "count", "width"])
def move_rows(
    points, sums, index, weights, size, count, width,
    K: tl.constexpr, SCATTER: tl.constexpr, ROWS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    """Gather `points` (B, size, width) into `sums` (B, count, width), or scatter the other way."""
    cloud = tl.program_id(2).to(tl.int64)
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    channels = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS)[None, :]
    live = (rows < count) & (channels < width)
    sums += (cloud * count + rows) * width + channels
    total = tl.load(sums, live).to(tl.float32) if SCATTER else tl.zeros([ROWS, CHANNELS], tl.float32)
    for place in tl.static_range(K):
        at = (cloud * count + rows) * K + place
        source = tl.load(index + at, rows < count, other=0)
        weight = 1.0 if weights is None else tl.load(weights + at, rows < count, other=0.0)
        point = points + (cloud * size + source) * width + channels
        within = live & (source >= 0) & (source < size)
        if SCATTER:
            tl.atomic_add(point, total * weight, within, sem="relaxed")
        else:
            total += tl.load(point, within, other=float("nan")).to(tl.float32) * weight
    if not SCATTER:
        tl.store(sums, total, live)


def _move(points: Tensor, sums: Tensor, index: Tensor, weights: Tensor | None, scatter: bool) -> None:
    (batch, size, width), (_, count, k) = points.shape, index.shape
    grid = (triton.cdiv(count, _ROWS), triton.cdiv(width, _CHANNELS), batch)
    constants = dict(K=k, SCATTER=scatter, ROWS=_ROWS, CHANNELS=_CHANNELS)
    launch(move_rows, grid, points, sums, index, weights, size, count, width, **constants)


def _gather(features: Tensor, index: Tensor, weights: Tensor | None) -> Tensor:
    sums = features.new_empty(*index.shape[:2], features.shape[2])
    _move(features, sums, index, weights, scatter=False)
    return sums


def _scatter(gradient: Tensor, index: Tensor, weights: Tensor | None, size: int) -> Tensor:
    points = gradient.new_zeros(len(index), size, gradient.shape[2], dtype=torch.float32)
    _move(points, gradient, index, weights, scatter=True)
    return points.to(gradient.dtype)


_kernels = RowKernels(_gather, _scatter)
group_points, three_interpolate = _kernels.group_points, _kernels.three_interpolate
