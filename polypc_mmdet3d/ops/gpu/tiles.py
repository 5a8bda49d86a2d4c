"""What the fused kernels share. Widths are multiples of 16, so every architecture gets the same vectorised build."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from polypc_mmdet3d.ops.layers.rows import Rows

CHANNELS = 64


def zero_sums(like: Tensor, count: int, width: int) -> Tensor:
    return like.new_zeros(count, 2, width, dtype=torch.float64)


def affine_gradient(affine: Tensor | None) -> Tensor | None:
    return None if affine is None else zero_sums(affine, len(affine), affine.shape[2])


def as_fp32(sums: Tensor | None) -> Tensor | None:
    return None if sums is None else sums.float()


def per_group(rows: Rows, affine: Tensor | None) -> int:
    """Segments in a group."""
    return 1 if affine is None else rows.segments // len(affine)


def grid_of(count: int, at_once: int, width: int, segments: int) -> tuple[int, int]:
    """Programs that read the same rows are neighbours, so that they meet in the cache."""
    return triton.cdiv(count, at_once) * triton.cdiv(width, CHANNELS), segments


@triton.jit
def place(width, CHANNELS: tl.constexpr):
    """This program's piece of its segment and its channels, (1, CHANNELS), on a grid from `grid_of`."""
    blocks = tl.cdiv(width, CHANNELS)
    return tl.program_id(0) // blocks, tl.program_id(0) % blocks * CHANNELS + tl.arange(0, CHANNELS)[None, :]


@triton.jit
def load_tile(matrix, rows, live, channels, width):
    return tl.load(matrix + rows * width + channels, live & (channels < width), other=0.0).to(tl.float32)


@triton.jit
def store_tile(matrix, rows, live, channels, width, tile):
    tl.store(matrix + rows * width + channels, tile, live & (channels < width))


@triton.jit
def load_pair(pairs, number, channels, width):
    """Both rows of `pairs[number]`, where `pairs` is (count, 2, width)."""
    first = pairs + number * 2 * width + channels
    return tl.load(first, channels < width, other=0.0), tl.load(first + width, channels < width, other=0.0)


@triton.jit
def add_pair(pairs, number, channels, width, first, second):
    """Add the column sums of two tiles to `pairs[number]`."""
    target = pairs + number * 2 * width + channels
    tl.atomic_add(target, tl.sum(first, 0)[None, :].to(tl.float64), channels < width, sem="relaxed")
    tl.atomic_add(target + width, tl.sum(second, 0)[None, :].to(tl.float64), channels < width, sem="relaxed")


@triton.jit
def load_features(values, affine, group, rows, live, channels, width):
    tile = load_tile(values, rows, live, channels, width)
    if affine is not None:
        scale, shift = load_pair(affine, group, channels, width)
        tile = tile * scale + shift
        tile = tl.where((tile < 0) | ~live, 0.0, tile)
    return tile


@triton.jit
def features_backward(gradient, values, affine, d_affine, group, rows, live, channels, width):
    """From the gradient of a tile's features, zero in rows that are not live, to that of its values."""
    if affine is not None:
        tile = load_tile(values, rows, live, channels, width)
        scale, shift = load_pair(affine, group, channels, width)
        gradient = tl.where(tile * scale + shift > 0, gradient, 0.0)
        add_pair(d_affine, group, channels, width, gradient * tile, gradient)
        gradient *= scale
    return gradient


@triton.jit
def load_repeats(repeats, rows, live):
    return live.to(tl.float32) if repeats is None else tl.load(repeats + rows, live, other=0.0)


@triton.jit
def load_balls(starts, piece, count, BALLS: tl.constexpr):
    """A piece of this program's cloud: its balls, which of them exist, their first rows and their sizes."""
    within = piece * BALLS + tl.arange(0, BALLS)[:, None]
    balls, exist = tl.program_id(1).to(tl.int64) * count + within, within < count
    first = tl.load(starts + balls, exist, other=0)
    return balls, exist, first, (tl.load(starts + balls + 1, exist, other=0) - first).to(tl.int32)
