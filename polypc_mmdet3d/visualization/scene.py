"""A cloud and what was found in it, cut down to what a picture can show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import hsv_to_rgb

from polypc_mmdet3d.datasets.cloud import Cloud
from polypc_mmdet3d.datasets.frames import robust_bounds, within_bounds
from polypc_mmdet3d.io.frame import box_corners
from polypc_mmdet3d.seeding import generator
from polypc_mmdet3d.structures import Answer, FoundBoxes, PointLabels

MOST_SHOWN = 200_000
EDGES = [(a, b) for n in range(4) for a, b in ((n, (n + 1) % 4), (n + 4, (n + 1) % 4 + 4), (n, n + 4))]
AZIMUTH, ELEVATION = 0.5, 0.95
_LEAST_ROOM_HEIGHT, _BELOW_THE_CEILING = 2.0, 0.8
_BRIGHTEST = 0.88
"""A white wall must show on a white page."""


@dataclass(frozen=True)
class Layer:
    """One task's answer: a class for each shown point, or boxes as corners (P, 8, 3) with a class and score each."""

    task: str
    classes: Sequence[str]
    labels: np.ndarray
    corners: np.ndarray | None = None
    scores: np.ndarray | None = None

    @property
    def colours(self) -> np.ndarray:
        """(classes, 3), from 0 to 1."""
        usual = colormaps["tab20"](np.r_[0:20:2, 1:20:2])[:, :3]
        more = hsv_to_rgb(np.stack(np.broadcast_arrays(np.arange(len(self.classes)) * 0.618 % 1, 0.7, 0.8), 1))
        return np.vstack([usual, more])[: len(self.classes)]


@dataclass(frozen=True)
class Scene:
    title: str
    xyz: np.ndarray
    """About the middle of the cloud."""
    rgb: np.ndarray
    """From 0 to 1; by height if the cloud has none."""
    layers: Sequence[Layer]
    captions: Sequence[str]
    cut: float
    """Points above this are hidden at first, since a ceiling would hide a room."""
    radius: float

    @classmethod
    def of(cls, title: str, cloud: Cloud, answers: Mapping[str, Answer], classes: Mapping[str, Sequence[str]]) -> Self:
        size = len(cloud.points)
        rows = np.sort(generator("shown").choice(size, min(size, MOST_SHOWN), replace=False))
        points = cloud.points[rows]
        bounds = robust_bounds(points[:, :3])
        middle, extent = bounds.mean(0), bounds[1] - bounds[0]
        xyz = points[:, :3] - middle
        by_height = colormaps["cividis"](0.1 + 0.75 * within_bounds(xyz, bounds - middle)[:, 2])[:, :3]
        layers, captions = [], []
        for task, answer in answers.items():
            if isinstance(answer, PointLabels):
                layers.append(Layer(task, classes[task], answer.labels[rows]))
            elif isinstance(answer, FoundBoxes):
                corners = box_corners(answer.boxes) - middle
                layers.append(Layer(task, classes[task], answer.labels, corners, answer.scores))
            else:
                captions.append(f"{task}: {classes[task][answer.label]} ({answer.scores.max():.2f})")
        is_room = layers and extent[2] > _LEAST_ROOM_HEIGHT and np.mean(xyz[:, 2] > 0.4 * extent[2]) > 0.12
        cut = (_BELOW_THE_CEILING - 0.5) * extent[2] if is_room else xyz[:, 2].max()
        rgb = (
            _BRIGHTEST * (points[:, 3:] / 255).clip(0, 1) if points.shape[1] > 3 and points[:, 3:].any() else by_height
        )
        return cls(title, xyz, rgb, layers, captions, float(cut), float(np.linalg.norm(extent) / 2) or 1.0)
