"""Furniture built from slabs. The classes' sizes overlap, so only their shapes tell them apart."""

from collections.abc import Callable

import numpy as np

Slabs = list[tuple[float, float, float, float, float, float]]
"""Each is x0, x1, y0, y1, z0, z1 within the unit cube. A piece faces +x."""


def _legs(top: float, thickness: float) -> Slabs:
    return [(x, x + thickness, y, y + thickness, 0, top) for x in (0, 1 - thickness) for y in (0, 1 - thickness)]


def _table(random: np.random.Generator) -> Slabs:
    top = random.uniform(0.9, 0.96)
    return [(0, 1, 0, 1, top, 1), *_legs(top, random.uniform(0.05, 0.1))]


def _chair(random: np.random.Generator) -> Slabs:
    seat, back = random.uniform(0.4, 0.55), random.uniform(0.06, 0.12)
    return [(0, 1, 0, 1, seat - 0.05, seat), (0, back, 0, 1, seat, 1), *_legs(seat - 0.05, random.uniform(0.06, 0.12))]


def _sofa(random: np.random.Generator) -> Slabs:
    seat, back, arm, top = random.uniform([0.35, 0.2, 0.1, 0.65], [0.5, 0.3, 0.2, 0.8])
    arms = [(back, 1, y, y + arm, seat, top) for y in (0, 1 - arm)]
    return [(0, 1, 0, 1, 0, seat), (0, back, 0, 1, seat, 1), *arms]


def _bookcase(random: np.random.Generator) -> Slabs:
    shelves = [(0, 1, 0, 1, z, z + 0.02) for z in np.linspace(0, 0.98, random.integers(3, 6))]
    return [(0, 0.03, 0, 1, 0, 1), (0, 1, 0, 0.03, 0, 1), (0, 1, 0.97, 1, 0, 1), *shelves]


_PIECES: dict[str, tuple[Callable[[np.random.Generator], Slabs], tuple[float, ...], tuple[float, ...]]] = {
    "table": (_table, (0.6, 0.7, 0.6), (0.95, 1.3, 0.95)),
    "chair": (_chair, (0.55, 0.55, 0.8), (0.8, 0.9, 1.15)),
    "sofa": (_sofa, (0.65, 0.85, 0.7), (0.95, 1.5, 1.0)),
    "bookcase": (_bookcase, (0.4, 0.7, 0.9), (0.65, 1.2, 1.5)),
}
FURNITURE = tuple(_PIECES)


def make_piece(label: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return slabs (S, 3, 2) in metres, standing on the origin, and the size of the whole."""
    build, least, most = _PIECES[FURNITURE[label]]
    size = random.uniform(least, most)
    return (np.reshape(build(random), (-1, 3, 2)) - [[0.5], [0.5], [0]]) * size[:, None], size


def sample_surface(slabs: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Draw `count` points evenly from the faces of `slabs` (S, 3, 2), with a scanner's noise."""
    size = slabs[..., 1] - slabs[..., 0]
    areas = (np.roll(size, 1, axis=1) * np.roll(size, 2, axis=1)).ravel()
    slab, axis = np.divmod(random.choice(len(areas), count, p=areas / areas.sum()), 3)
    position = random.random((count, 3))
    position[np.arange(count), axis] = random.integers(0, 2, count)
    return slabs[slab, :, 0] + position * size[slab] + random.normal(0, 0.005, (count, 3))


def turned(xyz: np.ndarray, yaw: float) -> np.ndarray:
    cos, sin = np.cos(yaw), np.sin(yaw)
    return xyz @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
