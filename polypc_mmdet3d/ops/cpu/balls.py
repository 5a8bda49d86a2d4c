"""Ball query: each point, in index order, joins the balls of the centres in the cells round it."""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from polypc_mmdet3d.ops.cpu.grid import bounds, cell_of, counting_sort
from polypc_mmdet3d.ops.cpu.launch import helper, kernel
from polypc_mmdet3d.ops.reference import squared_radius

_MOST_CELLS = 32


@helper
def _query_cloud(xyz: np.ndarray, centres: np.ndarray, limit: np.float32, balls: np.ndarray) -> None:
    low, side = bounds(centres)
    scale = 1 / max(1.001 * np.sqrt(np.float64(limit)), side / _MOST_CELLS)
    cells = cell_of(side, 0.0, scale, _MOST_CELLS) + 1
    cell = np.zeros(len(centres), np.int32)
    for centre in range(len(centres)):
        for axis in range(3):
            cell[centre] = cell[centre] * cells + cell_of(centres[centre, axis], low[axis], scale, cells)
    order, starts = counting_sort(cell, cells**3)
    ordered = np.empty((len(centres), 3), np.float32)
    for slot in range(len(centres)):
        for axis in range(3):
            ordered[slot, axis] = centres[order[slot], axis]

    k = balls.shape[1]
    found = np.zeros(len(centres), np.int32)
    hits = np.zeros((len(centres), k + 1), np.int32)
    for point in range(len(xyz)):
        x, y, z = xyz[point, 0], xyz[point, 1], xyz[point, 2]
        cell_x, cell_y = cell_of(x, low[0], scale, cells), cell_of(y, low[1], scale, cells)
        cell_z = cell_of(z, low[2], scale, cells)
        bottom, top = max(cell_z - 1, 0), min(cell_z + 2, cells)
        for near_x in range(max(cell_x - 1, 0), min(cell_x + 2, cells)):
            for near_y in range(max(cell_y - 1, 0), min(cell_y + 2, cells)):
                column = (near_x * cells + near_y) * cells
                for slot in range(np.uint32(starts[column + bottom]), np.uint32(starts[column + top])):
                    dx, dy, dz = ordered[slot, 0] - x, ordered[slot, 1] - y, ordered[slot, 2] - z
                    # No branch to mispredict: a miss is overwritten, and a full ball writes to its spare place.
                    hits[slot, np.uint32(found[slot])] = point
                    found[slot] += (dx * dx + dy * dy + dz * dz < limit) & (found[slot] < k)

    for slot in range(len(centres)):
        padding = hits[slot, 0] if found[slot] else 0
        for place in range(k):
            balls[order[slot], place] = hits[slot, place] if place < found[slot] else padding


@kernel
def _query(xyz: np.ndarray, centres: np.ndarray, limit: np.float32, balls: np.ndarray) -> None:
    for cloud in prange(len(xyz)):
        _query_cloud(xyz[cloud], centres[cloud], limit, balls[cloud])


def ball_query(xyz: Tensor, centres: Tensor, radius: float, k: int) -> Tensor:
    balls = torch.empty(*centres.shape[:2], k, dtype=torch.long)
    _query(xyz, centres, np.float32(squared_radius(radius)), balls)
    return balls
