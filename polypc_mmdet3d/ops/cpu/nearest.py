"""Three nearest neighbours, vectorised over a tile of targets."""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from polypc_mmdet3d.ops.cpu.launch import helper, kernel

_TILE = 256


@helper
def _search_tile(target: np.ndarray, source: np.ndarray, distances: np.ndarray, index: np.ndarray) -> None:
    """Keys hold a squared distance's bits above the source's index, so sorting three of them needs no branch."""
    size = len(target)
    tile = np.ascontiguousarray(target.T)
    keys = np.full((3, size), np.int64(0x7F800000) << 32)
    squared = np.empty(size, np.float32)
    bits = squared.view(np.uint32)
    for point in range(len(source)):
        x, y, z = source[point, 0], source[point, 1], source[point, 2]
        for slot in range(size):
            dx, dy, dz = tile[0, slot] - x, tile[1, slot] - y, tile[2, slot] - z
            squared[slot] = dx * dx + dy * dy + dz * dz
        for slot in range(size):
            key = np.int64(bits[slot] & 0x7FFFFFFF) << 32 | point
            first, second, third = keys[0, slot], keys[1, slot], keys[2, slot]
            keys[0, slot] = min(first, key)
            keys[1, slot] = min(second, max(first, key))
            keys[2, slot] = min(third, max(second, key))
    for place in range(3):
        for slot in range(size):
            bits[slot] = keys[place, slot] >> 32
            distances[slot, place] = np.sqrt(squared[slot])
            index[slot, place] = keys[place, slot] & 0xFFFFFFFF


@kernel
def _search(target: np.ndarray, source: np.ndarray, distances: np.ndarray, index: np.ndarray) -> None:
    tiles = (target.shape[1] + _TILE - 1) // _TILE
    for job in prange(len(target) * tiles):
        cloud, start = np.int64(job) // tiles, np.int64(job) % tiles * _TILE
        rows = slice(start, start + _TILE)
        _search_tile(target[cloud][rows], source[cloud], distances[cloud][rows], index[cloud][rows])


def three_nn(target: Tensor, source: Tensor) -> tuple[Tensor, Tensor]:
    distances, index = torch.empty_like(target), torch.empty_like(target, dtype=torch.long)
    _search(target, source, distances, index)
    return distances, index
