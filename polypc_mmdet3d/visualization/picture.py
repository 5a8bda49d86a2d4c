"""A scene as a PNG, with a panel for each task."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch

from polypc_mmdet3d.datasets.frames import robust_bounds, within_bounds
from polypc_mmdet3d.errors import printable
from polypc_mmdet3d.visualization.figures import panels, save
from polypc_mmdet3d.visualization.scene import AZIMUTH, EDGES, ELEVATION, Layer, Scene

_PIXELS, _MOST_NAMED = 560, 16
_WALL, _ROOM_RADIUS = 0.02, 1.5


def draw_picture(scene: Scene, path: Path) -> None:
    bounds = robust_bounds(scene.xyz)
    within = within_bounds(scene.xyz, bounds)
    is_room = bool(scene.layers) and scene.radius > _ROOM_RADIUS
    near_walls = (within[:, :2] < _WALL).any(1) & (within[:, 2] > _WALL) & is_room
    shown = np.flatnonzero((scene.xyz[:, 2] <= scene.cut) & ~near_walls)
    shown = shown if len(shown) else np.arange(len(within))
    seen = _project(scene.xyz[shown])
    low, high = np.percentile(seen[:, :2], [0.5, 99.5], axis=0)
    margin = 0.06 * ((high - low).max() or 1.0)
    low, high = low - margin, high + margin
    front = _front_points(seen, low, high)
    rows, frame = shown[front], (low[0], high[0], low[1], high[1])

    figure, axes = panels(1, 1 + len(scene.layers), 4.4, 1.1 + 4.2 * min(1, front.shape[0] / front.shape[1]))
    for panel, layer in zip(axes, [None, *scene.layers], strict=True):
        colours = scene.rgb[rows]
        if layer and layer.corners is None:
            colours = layer.colours[layer.labels[rows]]
        elif layer and layer.corners is not None:
            colours = 0.72 + 0.28 * colours.mean(-1, keepdims=True).repeat(3, -1)
            edges: Any = _project(layer.corners)[:, EDGES, :2].reshape(-1, 2, 2)
            panel.add_collection(LineCollection(edges, colors=layer.colours[layer.labels].repeat(len(EDGES), 0)))
        shaded = colours * (0.7 + 0.3 * within[rows, 2:] ** 0.5)  # By height, which gives flat colours a shape.
        panel.imshow(np.where(front[..., None] >= 0, shaded, 1), extent=frame, origin="lower")
        title = layer.task if layer else "\n".join([scene.title, *scene.captions])
        panel.set_title("\n".join(printable(line)[:48] for line in title.split("\n")[-4:]), parse_math=False)
        panel.set(xlim=frame[:2], ylim=frame[2:])
        panel.set_axis_off()
        if layer and len(layer.labels):
            _add_legend(panel, layer)
    with warnings.catch_warnings(action="ignore"):  # Of each letter that the font lacks.
        save(figure, path)


def _project(xyz: np.ndarray) -> np.ndarray:
    """To right, up and towards the eye."""
    x, y, z = np.moveaxis(xyz, -1, 0)
    right, away = x * np.cos(AZIMUTH) - y * np.sin(AZIMUTH), x * np.sin(AZIMUTH) + y * np.cos(AZIMUTH)
    cos, sin = np.cos(ELEVATION), np.sin(ELEVATION)
    return np.stack([right, away * sin + z * cos, z * sin - away * cos], -1)


def _front_points(seen: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return the nearest point in each pixel, or -1. The fewer the points, the larger each is drawn."""
    scale = _PIXELS / (high - low).max()
    width, height = np.ceil((high - low) * scale).astype(int)
    far_first, size = np.argsort(seen[:, 2]), int(np.clip(1.7 * _PIXELS / len(seen) ** 0.5, 2, 7))
    corner = ((seen[far_first, :2] - low) * scale - size / 2).clip(-size, _PIXELS).astype(int)
    ranks = np.full(width * height, -1)
    for x, y in ((corner + shift).T for shift in np.ndindex(size, size)):
        inside = np.flatnonzero((x >= 0) & (x < width) & (y >= 0) & (y < height))
        np.maximum.at(ranks, y[inside] * width + x[inside], inside)
    return np.where(ranks >= 0, far_first[ranks], -1).reshape(height, width)


def _add_legend(panel: Any, layer: Layer) -> None:
    counts = np.bincount(layer.labels)
    commonest = np.sort(np.argsort(-counts, kind="stable")[: min(_MOST_NAMED, np.count_nonzero(counts))])
    patches = [Patch(color=layer.colours[label]) for label in commonest]
    options = dict(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, frameon=False, fontsize=9, columnspacing=1)
    legend = panel.legend(patches, ["x"] * len(patches), handlelength=1, **options)
    for text, label in zip(legend.get_texts(), commonest, strict=True):
        text.set(text=printable(layer.classes[label])[:16], parse_math=False)
