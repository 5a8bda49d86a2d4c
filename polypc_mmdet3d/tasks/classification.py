"""One label for a shape."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from mmdet3d.registry import TASK_UTILS
from mmdet3d.structures.points import DepthPoints
from torch import Tensor

from polypc_mmdet3d.datasets.blocks import draw_rows
from polypc_mmdet3d.datasets.cloud import Cloud
from polypc_mmdet3d.datasets.frames import robust_bounds, to_shape_frame, within_bounds
from polypc_mmdet3d.structures import Sample, ShapeLabel
from polypc_mmdet3d.tasks.kind import Augment, Network, TaskKind


@TASK_UTILS.register_module()
class Classification(TaskKind):
    """The input is xyz in the unit ball, and xyz within the shape's bounds."""

    channels = 6
    least_group_size = 2
    """The head normalises over the shapes of a group."""

    def sample(self, cloud: Cloud, augment: Augment | None) -> Sample:
        xyz = to_shape_frame(cloud.points[:, :3])
        if augment:
            xyz = augment({"points": DepthPoints(xyz)})["points"].tensor.numpy()
        points = np.hstack([xyz, within_bounds(xyz, robust_bounds(xyz))])[draw_rows(len(xyz), self.num_points)]
        return Sample(torch.from_numpy(points), torch.from_numpy(cloud.labels))

    def combine(self, clouds: Sequence[Tensor], outputs: Iterable[tuple[Any, Any]]) -> list[Tensor]:
        return [label for scores, _ in outputs for label in scores.argmax(-1, keepdim=True).cpu()]

    def answer(self, network: Network, cloud: Cloud, every_point: bool = False) -> ShapeLabel:
        scores = network(self.sample(cloud, None).points[None])[0].cpu().numpy()
        return ShapeLabel(int(scores.argmax()), scores)
