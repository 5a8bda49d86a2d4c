"""Rooms of furniture at any angle, among clutter. Colours are random and say nothing about the class."""

from typing import NamedTuple

import numpy as np

from polypc_mmdet3d.datasets.generated.furniture import FURNITURE, make_piece, sample_surface, turned

SURFACES = (*FURNITURE, "floor", "wall", "clutter")


class Room(NamedTuple):
    points: np.ndarray
    """(N, 6): xyz, and colour from 0 to 255."""
    point_labels: np.ndarray
    boxes: np.ndarray
    box_labels: np.ndarray


def make_room(random: np.random.Generator, density: int = 1) -> Room:
    """It has about 4,000 points, times `density`."""
    length, width, height = random.uniform([3.6, 3.6, 1.8], [4.6, 4.6, 2.2])
    walls = [[(x, x), (0, width), (0, height)] for x in (0, length)]
    walls += [[(0, length), (y, y), (0, height)] for y in (0, width)]
    parts = [
        ("floor", sample_surface(np.array([[(0, length), (0, width), (0, 0)]]), 900 * density, random)),
        ("wall", sample_surface(np.array(walls), 900 * density, random)),
    ]
    taken: list[tuple[np.ndarray, float]] = []

    def stand(name: str, slabs: np.ndarray, size: np.ndarray, count: int) -> list[float] | None:
        """Put an object on a free spot, if one turns up, and return its box."""
        reach, yaw = np.hypot(*size[:2]) / 2, random.uniform(-np.pi, np.pi)
        for spot in random.uniform(reach, [length - reach, width - reach], (20, 2)):
            if all(np.hypot(*(spot - other)) > reach + other_reach for other, other_reach in taken):
                taken.append((spot, reach))
                parts.append((name, turned(sample_surface(slabs, count * density, random), yaw) + np.append(spot, 0)))
                return [*spot, 0, *size, yaw]
        return None

    boxes, labels = [], []
    for label in random.integers(len(FURNITURE), size=random.integers(3, 7)):
        if box := stand(FURNITURE[label], *make_piece(label, random), random.integers(400, 600)):
            boxes.append(box)
            labels.append(label)
    for size in random.uniform(0.15, [0.45, 0.45, 0.9], (random.integers(3, 7), 3)):
        stand("clutter", (np.array([[[-0.5, 0.5], [-0.5, 0.5], [0, 1]]])) * size[:, None], size, 90)

    points = [
        np.hstack([xyz, random.normal(random.uniform(30, 225, 3), 8, xyz.shape).clip(0, 255)]) for _, xyz in parts
    ]
    point_labels = np.concatenate([np.full(len(xyz), SURFACES.index(name)) for name, xyz in parts])
    return Room(np.vstack(points).astype(np.float32), point_labels, np.array(boxes, np.float32), np.array(labels))
