"""Sorting points into the cells of a grid."""

import numpy as np

from polypc_mmdet3d.ops.cpu.launch import helper


@helper
def bounds(xyz: np.ndarray) -> tuple[np.ndarray, float]:
    """The low corner of (N, 3) and its longest side, in float64. NaNs are passed over."""
    corner, side = np.empty(3), 0.0
    for axis in range(3):
        low, high = np.inf, -np.inf
        for point in range(len(xyz)):
            value = float(xyz[point, axis])
            low = value if value < low else low
            high = value if value > high else high
        corner[axis] = low
        side = max(side, high - low)
    return corner, side


@helper
def cell_of(value: float, low: float, scale: float, cells: int) -> int:
    """Always within the grid, even for a NaN or an infinity."""
    position = (float(value) - low) * scale
    return int(min(position, cells - 1.0)) if position > 0 else 0


@helper
def counting_sort(cell: np.ndarray, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the points in the order of their cells, stably, and where each cell starts in that order."""
    starts = np.zeros(cells + 2, np.int32)
    for point in range(len(cell)):
        starts[cell[point] + 2] += 1
    for position in range(2, cells + 2):
        starts[position] += starts[position - 1]
    order = np.empty(len(cell), np.int32)
    for point in range(len(cell)):
        order[starts[cell[point] + 1]] = point
        starts[cell[point] + 1] += 1
    return order, starts
