"""Boxes in a scene."""

from collections.abc import Callable

import torch
from mmdet3d.registry import TASK_UTILS

from polypc_mmdet3d.structures import Sample
from polypc_mmdet3d.tasks.kind import Results, TaskKind, move_to_scene_frame


@TASK_UTILS.register_module()
class Detection(TaskKind):
    """The input is xyz and the height above the floor, which is z in the scene's frame."""

    channels = 4

    def sample(self, results: Results, augment: Callable[[Results], Results] | None) -> Sample:
        move_to_scene_frame(results)
        results["points"] = results["points"][self.draw_points(len(results["points"]))]
        results = augment(results) if augment else results
        labels = torch.tensor(results["gt_labels_3d"], dtype=torch.long)
        return Sample(results["points"].tensor[:, [0, 1, 2, 2]], labels, results["gt_bboxes_3d"].tensor)
