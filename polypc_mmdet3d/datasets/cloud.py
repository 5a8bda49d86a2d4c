"""What a data set gives for each item."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from polypc_mmdet3d.datasets.blocks import FloorPlan
from polypc_mmdet3d.datasets.frames import robust_bounds, scene_origin
from polypc_mmdet3d.errors import UserError

NO_BOXES = np.zeros((0, 7), np.float32)


class Cloud:
    """`points` are (N, 3), or (N, 6) with colour from 0 to 255. `labels` and `boxes` are as in a `Sample`.

    It remembers what takes a pass over all its points, so a data set that keeps its clouds pays for that once.
    """

    def __init__(self, points: np.ndarray, labels: np.ndarray, boxes: np.ndarray = NO_BOXES) -> None:
        self._points, self._labels, self.boxes = points, labels, boxes

    @property
    def points(self) -> np.ndarray:
        return self._points

    @property
    def labels(self) -> np.ndarray:
        return self._labels

    @cached_property
    def bounds(self) -> np.ndarray:
        return robust_bounds(self.points[:, :3])

    @cached_property
    def origin(self) -> np.ndarray:
        return scene_origin(self.bounds)

    @cached_property
    def floor_plan(self) -> FloorPlan:
        return FloorPlan(self.points, self.bounds)


class StoredCloud(Cloud):
    """Maps mmdet3d's files into memory, so a sample reads only the points that it takes. `labels` may be a file."""

    def __init__(self, points: Path, labels: np.ndarray | Path, boxes: np.ndarray = NO_BOXES) -> None:
        self._file, self._given_labels, self.boxes = points, labels, boxes

    @property
    def points(self) -> np.ndarray:
        return _mapped(self._file, np.float32, 6)

    @property
    def labels(self) -> np.ndarray:
        if not isinstance(self._given_labels, Path):
            return self._given_labels
        labels = _mapped(self._given_labels, np.int64, 1)[:, 0]
        if len(labels) != len(self.points):
            raise UserError(f"'{self._given_labels}' does not hold one label for each point. Prepare the data again.")
        return labels


def repeats_by_size(sizes: Sequence[int]) -> np.ndarray:
    """As in mmdet3d, segmentation draws a scene in proportion to its points."""
    return np.ceil(100 * np.array(sizes) / np.mean(sizes)).astype(int)


@lru_cache(maxsize=640)  # Each holds a file open. This is enough for all of S3DIS, within the usual limit of 1,024.
def _mapped(path: Path, dtype: type, columns: int) -> np.ndarray:
    try:
        return np.asarray(np.memmap(path, dtype, "r")).reshape(-1, columns)
    except (OSError, ValueError) as error:
        raise UserError(f"'{path}' cannot be read ({error}). Prepare the data again.") from error
