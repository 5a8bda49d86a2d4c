"""Drawing points, from a whole cloud or from an upright block of it, in time that does not grow with the cloud."""

import numpy as np

from polypc_mmdet3d.ops.cpu.grid import cell_of, counting_sort
from polypc_mmdet3d.ops.cpu.launch import helper

_CELL, _MOST_CELLS = 0.1, 1024
MARGIN = 0.2
"""mmdet3d judges a block by its core, which is this much narrower on each side."""
_VOXELS = (31, 31, 62)
_LEAST_VOXELS = 0.02 * np.prod(_VOXELS)


def draw_rows(available: int, count: int) -> np.ndarray:
    """Pick `count` rows in random order, with repeats only once all are used. Draws from numpy's global stream."""
    return np.resize(_draw(available, np.random.random(min(available, count))), count)


class FloorPlan:
    """A cloud's points, sorted by their cell on the floor."""

    def __init__(self, points: np.ndarray, bounds: np.ndarray) -> None:
        side = (bounds[1] - bounds[0])[:2].max()
        self._bounds, self._scale = bounds, 1 / max(_CELL, side / _MOST_CELLS)
        self._cells = int(side * self._scale) + 1
        self._order, self._starts = _sort(points, bounds[0], self._scale, self._cells)

    def draw_block(
        self, points: np.ndarray, axis: np.ndarray, size: float, count: int, least_points: int | None
    ) -> tuple[np.ndarray, bool]:
        """Draw `count` rows as `draw_rows` does from the block round `axis`, and say if it is worth training on.

        It is if its core has `least_points` or, with none given, points in 2% of its voxels, as mmdet3d asks.
        """
        candidates = _near(self._order, self._starts, self._bounds[0], self._scale, self._cells, axis, size / 2)
        needed = _LEAST_VOXELS if least_points is None else float(least_points)
        seed = np.random.randint(2**31)
        rows, full = _draw_block(
            points, candidates, axis, size / 2, self._bounds, count, needed, least_points is None, seed
        )
        return np.resize(rows, count), full

    def rows_within(self, points: np.ndarray, axis: np.ndarray, size: float) -> np.ndarray:
        """Return every row of the block round `axis`."""
        candidates = _near(self._order, self._starts, self._bounds[0], self._scale, self._cells, axis, size / 2)
        return _inside(points, candidates, axis, size / 2)


@helper
def _draw(available: int, uniform: np.ndarray) -> np.ndarray:
    rows = np.arange(available, dtype=np.int32)
    for place in range(len(uniform)):
        other = place + int(uniform[place] * (available - place))
        rows[place], rows[other] = rows[other], rows[place]
    return rows[: len(uniform)]


@helper
def _sort(points: np.ndarray, low: np.ndarray, scale: float, cells: int) -> tuple[np.ndarray, np.ndarray]:
    cell = np.empty(len(points), np.int32)
    for row in range(len(points)):
        cell[row] = cell_of(points[row, 0], low[0], scale, cells) * cells + cell_of(
            points[row, 1], low[1], scale, cells
        )
    return counting_sort(cell, cells * cells)


@helper
def _near(
    order: np.ndarray, starts: np.ndarray, low: np.ndarray, scale: float, cells: int, axis: np.ndarray, reach: float
) -> np.ndarray:
    """The points of all cells that the block touches."""
    first, last = cell_of(axis[1] - reach, low[1], scale, cells), cell_of(axis[1] + reach, low[1], scale, cells)
    columns = range(cell_of(axis[0] - reach, low[0], scale, cells), cell_of(axis[0] + reach, low[0], scale, cells) + 1)
    total = 0
    for column in columns:
        total += starts[column * cells + last + 1] - starts[column * cells + first]
    found = np.empty(total, np.int32)
    for column in columns:
        for row in order[starts[column * cells + first] : starts[column * cells + last + 1]]:
            total -= 1
            found[total] = row
    return found


@helper
def _inside(points: np.ndarray, rows: np.ndarray, axis: np.ndarray, reach: float) -> np.ndarray:
    count = 0
    for row in rows:
        rows[count] = row
        count += max(abs(points[row, 0] - axis[0]), abs(points[row, 1] - axis[1])) <= reach
    return rows[:count]


@helper
def _draw_block(
    points: np.ndarray,
    candidates: np.ndarray,
    axis: np.ndarray,
    reach: float,
    bounds: np.ndarray,
    count: int,
    needed: float,
    by_voxel: bool,
    seed: int,
) -> tuple[np.ndarray, bool]:
    """Shuffle the candidates only as far as it takes to fill the sample and to pass the test."""
    np.random.seed(seed)  # numba's own stream, not numpy's.
    core, height = reach - MARGIN, max(bounds[1, 2] - bounds[0, 2], 1e-6)
    occupied = np.zeros(_VOXELS, np.bool_)
    rows, drawn, credit = np.empty(count, np.int32), 0, 0
    for place in range(len(candidates)):
        if drawn == count and credit >= needed:
            break
        other = place + int(np.random.random() * (len(candidates) - place))
        row, candidates[other] = candidates[other], candidates[place]
        x, y = points[row, 0] - axis[0], points[row, 1] - axis[1]
        if drawn < count and max(abs(x), abs(y)) <= reach:
            rows[drawn] = row
            drawn += 1
        if max(abs(x), abs(y)) <= core:
            voxel = (
                cell_of(x, -core, _VOXELS[0] / (2 * core), _VOXELS[0]),
                cell_of(y, -core, _VOXELS[1] / (2 * core), _VOXELS[1]),
                cell_of(points[row, 2], bounds[0, 2], _VOXELS[2] / height, _VOXELS[2]),
            )
            credit += not (by_voxel and occupied[voxel])
            occupied[voxel] = True
    return rows[:drawn], credit >= needed
