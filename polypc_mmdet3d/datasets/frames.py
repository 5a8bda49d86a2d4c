"""Frames that depend on neither where a cloud lies nor a few stray points."""

import numpy as np

_STEP = 1e-4


def robust_bounds(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the 1st and 99th percentile of each axis of (N, 3), in float64."""
    margin = len(xyz) // 100
    ordered = np.partition(np.ascontiguousarray(xyz.T), [margin, len(xyz) - 1 - margin])
    return ordered[:, margin].astype(np.float64), ordered[:, -1 - margin].astype(np.float64)


def to_scene_frame(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Move the middle of the floor to the origin, in float64, and round to 0.1 mm. Also returns where it was."""
    low, high = robust_bounds(xyz)
    origin = np.append((low[:2] + high[:2]) / 2, low[2])
    # Scans come on decimal grids, which would put points on the rounding's very edges were it not for the nudge.
    return (np.floor((xyz - origin) / _STEP + 0.5137) * _STEP).astype(np.float32), origin


def to_shape_frame(xyz: np.ndarray) -> np.ndarray:
    """Centre a shape and scale it so that 99% of its points lie in the unit ball."""
    centred = xyz - np.mean(robust_bounds(xyz), axis=0)
    radii = np.sort(np.linalg.norm(centred, axis=1))
    return (centred / (radii[-1 - len(xyz) // 100] or 1.0)).astype(np.float32)


def within_bounds(xyz: np.ndarray) -> np.ndarray:
    """Return coordinates that run from 0 to 1 across the cloud."""
    low, high = robust_bounds(xyz)
    return ((xyz - low) / np.maximum(high - low, _STEP)).clip(0, 1).astype(np.float32)
