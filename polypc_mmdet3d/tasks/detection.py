"""Boxes in a scene."""

from typing import NamedTuple

import numpy as np
import torch
from mmdet3d.registry import TASK_UTILS
from mmdet3d.structures import DepthInstance3DBoxes
from mmdet3d.structures.points import DepthPoints

from polypc_mmdet3d.datasets.blocks import draw_rows
from polypc_mmdet3d.datasets.cloud import Cloud
from polypc_mmdet3d.datasets.frames import moved_rows
from polypc_mmdet3d.structures import Sample
from polypc_mmdet3d.tasks.kind import Augment, Network, TaskKind


class FoundBoxes(NamedTuple):
    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray


@TASK_UTILS.register_module()
class Detection(TaskKind):
    """The input is xyz and the height above the floor, which is z in the scene's frame."""

    channels = 4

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

    def answer(self, network: Network, cloud: Cloud, batch_size: int) -> FoundBoxes:
        """Each box comes once, under its likeliest class, best first."""
        found = network(self.sample(cloud, None).points[None])[0]
        boxes, scores, labels = (values[found.scores.argsort(descending=True, stable=True)].numpy() for values in found)
        first = np.sort(np.unique(boxes, axis=0, return_index=True)[1])
        return FoundBoxes(boxes[first] + np.append(cloud.origin, [0, 0, 0, 0]), scores[first], labels[first])
