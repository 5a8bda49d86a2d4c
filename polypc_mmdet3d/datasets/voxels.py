"""Grids with no bounds, and carrying labels from some points of a scan to the rest."""

import numpy as np
import torch
from scipy.spatial import KDTree

from polypc_mmdet3d.ops.cpu.launch import helper

_NEIGHBOURS, _AT_ONCE = 3, 2**18
_FURTHEST, _ORIGIN = 2.0**30, np.zeros(3)


def floor_cells(xyz: np.ndarray, size: float, origin: np.ndarray = _ORIGIN) -> tuple[np.ndarray, np.ndarray]:
    """Return the points (M, 2) of a unit grid that are the nearest to some `(xy - origin) / size`, and to how many."""
    cell, cells, _ = _occupy(xyz, origin, np.array([1 / size, 1 / size, 0]))
    return cells[:, :2].astype(np.float64), np.bincount(cell)


def carry_labels(xyz: np.ndarray, seen: np.ndarray, votes: np.ndarray, voxel: float) -> np.ndarray:
    """Label all of `xyz` from the `votes` (S, classes) of those that were `seen`.

    The others take the votes of the nearest seen points, which are looked up once for each `voxel`.
    """
    labels = np.empty(len(xyz), np.int64)
    labels[seen] = votes.argmax(1)
    if not seen.all():
        tree, rest = KDTree(xyz[seen], balanced_tree=False, compact_nodes=False), xyz[~seen]
        cell, cells, first = _occupy(rest, _ORIGIN, np.full(3, 1 / voxel))
        carried = np.empty(len(cells), np.int64)
        for start in range(0, len(first), _AT_ONCE):
            part = slice(start, start + _AT_ONCE)
            distances, nearest = tree.query(rest[first[part]], _NEIGHBOURS, workers=torch.get_num_threads())
            carried[part] = _winners(votes, nearest, 1 / (distances + voxel / 4))
        labels[~seen] = carried[cell]
    return labels


@helper
def _winners(votes: np.ndarray, nearest: np.ndarray, weights: np.ndarray) -> np.ndarray:
    labels, sums = np.empty(len(nearest), np.int64), np.empty(votes.shape[1])
    for row in range(len(nearest)):
        sums[:] = 0
        for place in range(min(nearest.shape[1], len(votes))):
            for label in range(len(sums)):
                sums[label] += weights[row, place] * votes[nearest[row, place], label]
        labels[row] = sums.argmax()
    return labels


@helper
def _occupy(xyz: np.ndarray, origin: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Number the cells by a hash table. Returns each point's cell, and each cell's place (M, 3) and first point."""
    mask = 2 ** int(np.log2(len(xyz) + 1) + 2) - 1
    table, cell, first = np.zeros(mask + 1, np.int32), np.empty(len(xyz), np.int32), np.empty(len(xyz), np.int32)
    cells, count = np.empty((len(xyz) + 1, 3), np.int32), 0
    for row in range(len(xyz)):
        for axis in range(3):
            place = (xyz[row, axis] - origin[axis]) * scale[axis]
            cells[count, axis] = np.floor(min(max(place, -_FURTHEST), _FURTHEST) + 0.5)
        x, y, z = cells[count, 0], cells[count, 1], cells[count, 2]
        slot = ((x * 0x2545F4914F6CDD1D + y * 0x5851F42D4C957F2D + z * 0x14057B7EF767814F) >> 31) & mask
        while table[slot]:
            other = table[slot] - 1
            if cells[other, 0] == x and cells[other, 1] == y and cells[other, 2] == z:
                break
            slot = (slot + 1) & mask
        if not table[slot]:
            first[count] = row
            count += 1
            table[slot] = count
        cell[row] = table[slot] - 1
    return cell, cells[:count].copy(), first[:count].copy()
