"""Boxes in a scene."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from mmdet3d.registry import TASK_UTILS
from mmdet3d.structures import DepthInstance3DBoxes
from mmdet3d.structures.points import DepthPoints
from scipy.spatial import KDTree

from polypc_mmdet3d.datasets.blocks import FloorPlan, draw_rows
from polypc_mmdet3d.datasets.cloud import Cloud
from polypc_mmdet3d.datasets.frames import moved_rows
from polypc_mmdet3d.datasets.voxels import floor_cells
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.ops.boxes import paired_iou_3d
from polypc_mmdet3d.structures import FoundBoxes, Sample
from polypc_mmdet3d.tasks.kind import CLOUDS_AT_ONCE, MAX_HEIGHT, Augment, Network, SceneKind

_OVERLAP, _SLACK = 0.4, 0.04
"""As shares of a tile's width."""
_CELLS_ACROSS, _LEAST_POINTS, _SAME_OBJECT = 16, 4, 0.25


@TASK_UTILS.register_module()
class Detection(SceneKind):
    """The input is xyz and the height above the floor, which is z in the scene's frame.

    Training and scoring take a scene whole. A user's scan that is wider than `tile_size` metres is cut into tiles.
    """

    channels = 4

    def __init__(self, num_points: int, tile_size: float = 8.0, max_height: float = MAX_HEIGHT) -> None:
        super().__init__(num_points, max_height)
        if not tile_size > 0:
            raise UserError(f"'kind.tile_size' must be positive, but is {tile_size}.")
        self.tile_size = tile_size

    @property
    def window(self) -> float:
        return self.tile_size

    def sample(self, cloud: Cloud, augment: Augment | None) -> Sample:
        xyz = moved_rows(cloud.points, draw_rows(len(cloud.points), self.num_points), cloud.origin)
        labels, boxes = cloud.labels, cloud.boxes - np.append(cloud.origin, [0, 0, 0, 0])
        if augment:
            results = augment(
                {"points": DepthPoints(xyz), "gt_bboxes_3d": DepthInstance3DBoxes(boxes), "gt_labels_3d": labels}
            )
            xyz, labels, boxes = (
                results["points"].tensor.numpy(),
                results["gt_labels_3d"],
                results["gt_bboxes_3d"].numpy(),
            )
        points = np.empty((len(xyz), self.channels), np.float32)
        for channel, axis in enumerate((0, 1, 2, 2)):  # Whole columns copy several times faster than short rows.
            points[:, channel] = xyz[:, axis]
        return Sample(torch.from_numpy(points), torch.from_numpy(labels), torch.from_numpy(boxes.astype(np.float32)))

    def answer(self, network: Network, cloud: Cloud, every_point: bool = False) -> FoundBoxes:
        """Each box comes once, under its likeliest class."""
        parts, tiles = (
            [FoundBoxes(np.zeros((0, 7)), np.zeros(0, np.float32), np.zeros(0, np.int64))],
            self._tiles(cloud),
        )
        while some := list(islice(tiles, CLOUDS_AT_ONCE)):
            outputs = network(torch.stack([self.sample(tile, None).points for tile, _ in some]))
            for (tile, core), found in zip(some, outputs, strict=True):
                boxes, scores, labels = _best_first(FoundBoxes(*(values.numpy() for values in found)))
                first = np.sort(np.unique(boxes, axis=0, return_index=True)[1])
                boxes = boxes + np.append(tile.origin, [0, 0, 0, 0])
                own = first[((core[0] <= boxes[first, :2]) & (boxes[first, :2] <= core[1])).all(1)]
                parts.append(FoundBoxes(boxes[own], scores[own], labels[own]))
        joined = _best_first(FoundBoxes(*map(np.concatenate, zip(*parts, strict=True))))
        return _without_repeats(joined) if len(parts) > 2 else joined

    def _tiles(self, cloud: Cloud) -> Iterator[tuple[Cloud, np.ndarray]]:
        """Yield overlapping parts of a scene, each with the (2, 2) bounds within which its boxes count."""
        everywhere = np.array([[-np.inf] * 2, [np.inf] * 2])
        if (cloud.bounds[1] - cloud.bounds[0])[:2].max() <= self.tile_size:
            yield cloud, everywhere
            return
        xyz = moved_rows(cloud.points, np.arange(len(cloud.points), dtype=np.int32), cloud.origin)
        cells, counts = floor_cells(xyz, self.tile_size / _CELLS_ACROSS)
        spots = cells[counts >= min(_LEAST_POINTS, counts.max())] * (self.tile_size / _CELLS_ACROSS)
        spare = np.maximum(np.ptp(spots, axis=0) - self.tile_size * (1 - 1 / _CELLS_ACROSS), 0)
        last = np.ceil(spare / (self.tile_size * (1 - _OVERLAP)))
        start, step = (spots.min(0) + spots.max(0) - spare) / 2, np.maximum(spare / np.maximum(last, 1), 1e-9)
        plan = FloorPlan(xyz, cloud.bounds - cloud.origin)
        for place in np.unique(((spots - start) / step).round().clip(0, last), axis=0):
            axis = start + place * step
            rows = np.sort(plan.rows_within(xyz, axis, self.tile_size * (1 + _SLACK)))
            core = cloud.origin[:2] + axis + np.array([[-1], [1]]) * (step / 2 + self.tile_size * _SLACK)
            yield Cloud(cloud.points[rows], cloud.labels), np.where([place == 0, place == last], everywhere, core)


def _best_first(found: FoundBoxes) -> FoundBoxes:
    order = np.argsort(-found.scores, kind="stable")
    return FoundBoxes(*(values[order] for values in found))


def _without_repeats(found: FoundBoxes) -> FoundBoxes:
    """Greedy NMS that compares only neighbours, for a box that two tiles found."""
    boxes, kept = torch.from_numpy(found.boxes), np.ones(len(found.boxes), bool)
    reach = np.hypot(*found.boxes[:, 3:5].T).max(initial=0) / 2
    pairs = KDTree(found.boxes[:, :2]).query_pairs(reach, output_type="ndarray")
    pairs = pairs[found.labels[pairs[:, 0]] == found.labels[pairs[:, 1]]]
    ious = torch.cat([paired_iou_3d(*boxes[some].unbind(1)) for some in torch.from_numpy(pairs).split(2**14)])
    for better, worse in sorted(pairs[ious.numpy() > _SAME_OBJECT].tolist()):
        kept[worse] &= not kept[better]
    return FoundBoxes(*(values[kept] for values in found))
