"""Frames that depend on neither where a cloud lies nor a few stray points."""

import numpy as np

from polypc_mmdet3d.ops.cpu.launch import helper

_STEP = 1e-4


def robust_bounds(xyz: np.ndarray) -> np.ndarray:
    """Return the 1st and 99th percentile of each axis of (N, 3), as (2, 3) float64."""
    ranks = [len(xyz) // 100, len(xyz) - 1 - len(xyz) // 100]
    return np.partition(np.ascontiguousarray(xyz.T), ranks)[:, ranks].T.astype(np.float64)


def scene_origin(bounds: np.ndarray) -> np.ndarray:
    """The middle of the floor."""
    return np.append(bounds[:, :2].mean(0), bounds[0, 2])


@helper
def moved_rows(points: np.ndarray, rows: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Return these rows' xyz less `origin`, worked out in float64 and rounded to 0.1 mm, as float32."""
    xyz = np.empty((len(rows), 3), np.float32)
    for place in range(len(rows)):
        for axis in range(3):
            # Scans come on decimal grids, which would put points on the rounding's very edges but for the nudge.
            xyz[place, axis] = np.floor((points[rows[place], axis] - origin[axis]) * (1 / _STEP) + 0.5137) * _STEP
    return xyz


def to_shape_frame(xyz: np.ndarray) -> np.ndarray:
    """Centre a shape and scale it so that 99% of its points lie in the unit ball."""
    centred = xyz - robust_bounds(xyz).mean(0)
    rank = len(xyz) - 1 - len(xyz) // 100
    radius = np.partition(np.einsum("ij,ij->i", centred, centred), rank)[rank] ** 0.5
    return (centred / (radius or 1.0)).astype(np.float32)


def within_bounds(xyz: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return coordinates that run from 0 to 1 across `bounds`."""
    low, high = bounds.astype(np.float32)
    return ((xyz - low) / np.maximum(high - low, _STEP)).clip(0, 1)
