"""Tiles of rows that fit a core's cache, and what the fused kernels do to one.

A tile is (segment, first row, stop row, first ball, stop ball). An absent tensor is an empty one, so that each kernel
is compiled once. Tiles do not depend on the number of threads, and sums across them are fp64.
"""

import numpy as np
import torch
from torch import Tensor

from polypc_mmdet3d.ops.cpu.launch import helper
from polypc_mmdet3d.ops.cpu.vectors import LANES, add_to, fma, load, splat, store, where_greater
from polypc_mmdet3d.ops.layers.rows import Balls, Rows

_TILE_ROWS = 96
_ABSENT = {axes: torch.empty([0] * axes) for axes in (1, 2, 3)}


def or_empty(tensor: Tensor | None, axes: int) -> Tensor:
    return _ABSENT[axes] if tensor is None else tensor


def tiles_of(rows: Rows, balls: Balls | None = None) -> np.ndarray:
    """Tiles of edges hold whole balls. The first kernel on edges has the balls, and later ones find its tiles."""
    if "tiles" not in rows.plans:
        units = balls.starts.numpy() if balls else np.arange(rows.length + 1)
        rows.plans["tiles"] = _cut(units, rows.segments)
    return rows.plans["tiles"]


def new_rows(count: int, width: int) -> Tensor:
    """torch's aligned allocations leave slivers that keep glibc from joining freed blocks, so the heap grows."""
    block = np.empty(count * width + LANES, np.float32)
    start = -block.ctypes.data // 4 % LANES
    return torch.from_numpy(block[start : start + count * width].reshape(count, width))


def partial_sums(*shape: int, wanted: bool = True) -> Tensor:
    """Zeros for each thread to add to."""
    return torch.zeros(torch.get_num_threads(), shape[0] if wanted else 0, *shape[1:], dtype=torch.float64)


@helper
def _cut(unit_starts: np.ndarray, segments: int) -> np.ndarray:
    units = (len(unit_starts) - 1) // segments
    tiles = np.empty((unit_starts[-1] // _TILE_ROWS + segments, 5), np.int64)
    made = 0
    for segment in range(segments):
        unit, end = segment * units, (segment + 1) * units
        start, size = unit_starts[unit], unit_starts[end] - unit_starts[unit]
        pieces = (size + _TILE_ROWS - 1) // _TILE_ROWS
        for piece in range(1, pieces + 1):
            first = unit
            while unit < end and unit_starts[unit] < start + size * piece // pieces:
                unit += 1
            if unit > first:
                for place, value in enumerate((segment, unit_starts[first], unit_starts[unit], first, unit)):
                    tiles[made, place] = value
                made += 1
    return tiles[:made]


@helper
def share(tiles: np.ndarray, part: int, parts: int) -> tuple[np.ndarray, int]:
    """One thread's tiles, and the most rows in any of them."""
    mine = tiles[len(tiles) * np.int64(part) // parts : len(tiles) * (np.int64(part) + 1) // parts]
    most = 0
    for tile in range(len(mine)):
        most = max(most, mine[tile, 2] - mine[tile, 1])
    return mine, most


@helper
def scratch(rows: int, width: int) -> np.ndarray:
    """Aligned, so that no vector straddles two cache lines."""
    block = np.empty(rows * width + LANES, np.float32)
    start = -(np.int64(block.ctypes.data) // 4) % LANES
    return block[start : start + rows * width].reshape(rows, width)


@helper
def features_of(values: np.ndarray, affine: np.ndarray, group: int, buffer: np.ndarray) -> np.ndarray:
    """A tile's features, in `buffer` unless the values are the features."""
    if not len(affine):
        return values
    own, zero = affine[group], splat(0)
    for row in range(len(values)):
        for column in range(0, values.shape[1], LANES):
            normed = fma(load(values, row, column), load(own, 0, column), load(own, 1, column))
            store(buffer, row, column, where_greater(zero, normed, zero, normed))
    return buffer[: len(values)]


@helper
def features_backward(values: np.ndarray, affine: np.ndarray, gradient: np.ndarray, d_affine: np.ndarray) -> None:
    """Turn the gradient of a tile's features into that of its values, in place, and add to its group's `d_affine`."""
    zero = splat(0)
    for column in range(0, values.shape[1], LANES):
        scale, shift, d_scale, d_shift = load(affine, 0, column), load(affine, 1, column), zero, zero
        for row in range(len(values)):
            value = load(values, row, column)
            passed = where_greater(fma(value, scale, shift), zero, load(gradient, row, column), zero)
            d_scale, d_shift = fma(passed, value, d_scale), d_shift + passed
            store(gradient, row, column, passed * scale)
        add_to(d_affine, 0, column, d_scale)
        add_to(d_affine, 1, column, d_shift)


@helper
def add_sums(values: np.ndarray, repeats: np.ndarray, sums: np.ndarray) -> None:
    """The fp32 sums are of differences from the first row, so that a large mean does not drown the variance."""
    about_first, count = np.empty((2, values.shape[1]), np.float32), repeats.sum() if len(repeats) else len(values)
    for column in range(0, values.shape[1], LANES):
        first, total, squares = load(values, 0, column), splat(0), splat(0)
        for row in range(len(values)):
            value = load(values, row, column) - first
            counted = value * splat(repeats[row] if len(repeats) else np.float32(1))
            total, squares = total + counted, fma(counted, value, squares)
        store(about_first, 0, column, total)
        store(about_first, 1, column, squares)
    for column in range(values.shape[1]):
        first, total = np.float64(values[0, column]), np.float64(about_first[0, column])
        sums[0, column] += total + count * first
        sums[1, column] += about_first[1, column] + first * (2 * total + count * first)
