"""Exact furthest point sampling that passes over buckets of points too far away to change."""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from polypc_mmdet3d.ops.cpu.grid import bounds, cell_of, counting_sort
from polypc_mmdet3d.ops.cpu.launch import helper, kernel

_BUCKET = 128
_LOW_BITS = 2**31 - 1


@helper
def _morton_order(xyz: np.ndarray) -> np.ndarray:
    bits = 3 if len(xyz) <= 2048 else 4 if len(xyz) <= 16384 else 5
    spread = np.zeros(1 << bits, np.int32)
    for value in range(1 << bits):
        for bit in range(bits):
            spread[value] |= (value >> bit & 1) << 3 * bit
    low, side = bounds(xyz)
    scale = (1 << bits) / side
    code = np.zeros(len(xyz), np.int32)
    for point in range(len(xyz)):
        for axis in range(3):
            code[point] |= spread[cell_of(xyz[point, axis], low[axis], scale, 1 << bits)] << axis
    return counting_sort(code, 1 << 3 * bits)[0]


@helper
def _sample_cloud(xyz: np.ndarray, picked: np.ndarray) -> None:
    order = _morton_order(xyz)
    buckets = (len(xyz) + _BUCKET - 1) // _BUCKET
    points = np.empty((3, buckets, _BUCKET), np.float32)
    priority = np.empty((buckets, _BUCKET), np.int32)
    low, high = np.empty((3, buckets), np.float32), np.empty((3, buckets), np.float32)
    for bucket in range(buckets):
        for slot in range(_BUCKET):
            point = order[min(bucket * _BUCKET + slot, len(xyz) - 1)]
            priority[bucket, slot] = _LOW_BITS - point
            for axis in range(3):
                value = points[axis, bucket, slot] = xyz[point, axis]
                low[axis, bucket] = min(low[axis, bucket], value) if slot else value
                high[axis, bucket] = max(high[axis, bucket], value) if slot else value

    # Non-negative floats order as their bits do. With the priority below them, one integer maximum finds the
    # furthest point and breaks ties by the lowest index, and it vectorises where an argmax would not.
    nearest = np.full((buckets, _BUCKET), np.inf, np.float32)
    reach = np.full(buckets, np.inf, np.float32)
    nearest_bits, reach_bits = nearest.view(np.int32), reach.view(np.int32)
    best = np.full(buckets, _LOW_BITS, np.int64)
    gap = np.empty(buckets, np.float32)
    zero = np.float32(0)
    picked[0] = 0
    for step in range(1, len(picked)):
        x, y, z = xyz[picked[step - 1], 0], xyz[picked[step - 1], 1], xyz[picked[step - 1], 2]
        for bucket in range(buckets):
            dx = max(low[0, bucket] - x, x - high[0, bucket], zero)
            dy = max(low[1, bucket] - y, y - high[1, bucket], zero)
            dz = max(low[2, bucket] - z, z - high[2, bucket], zero)
            gap[bucket] = dx * dx + dy * dy + dz * dz
        for bucket in range(buckets):
            if gap[bucket] < reach[bucket]:
                for slot in range(points.shape[2]):
                    dx, dy, dz = points[0, bucket, slot] - x, points[1, bucket, slot] - y, points[2, bucket, slot] - z
                    squared, known = dx * dx + dy * dy + dz * dz, nearest[bucket, slot]
                    nearest[bucket, slot] = squared if squared < known else known
                key = 0
                for slot in range(points.shape[2]):
                    key = max(key, np.int64(nearest_bits[bucket, slot]) << 32 | priority[bucket, slot])
                best[bucket], reach_bits[bucket] = key, key >> 32
        key = 0
        for bucket in range(buckets):
            key = max(key, best[bucket])
        picked[step] = _LOW_BITS - (key & _LOW_BITS)


@kernel
def _sample(xyz: np.ndarray, picked: np.ndarray) -> None:
    for cloud in prange(len(xyz)):
        _sample_cloud(xyz[cloud], picked[cloud])


def furthest_point_sample(xyz: Tensor, count: int) -> Tensor:
    picked = torch.empty(len(xyz), count, dtype=torch.long)
    _sample(xyz, picked)
    return picked
