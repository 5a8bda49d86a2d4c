"""One label for a shape."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from mmdet3d.registry import TASK_UTILS
from torch import Tensor

from polypc_mmdet3d.datasets.frames import to_shape_frame, within_bounds
from polypc_mmdet3d.structures import Sample
from polypc_mmdet3d.tasks.kind import Network, Results, TaskKind


@TASK_UTILS.register_module()
class Classification(TaskKind):
    """The input is xyz in the unit ball, and xyz within the shape's bounds."""

    channels = 6
    least_group_size = 2
    """The head normalises over the shapes of a group."""

    def sample(self, results: Results, augment: Callable[[Results], Results] | None) -> Sample:
        results["points"].coord = to_shape_frame(results["points"].coord.numpy())
        results = augment(results) if augment else results
        xyz = results["points"].coord.numpy()
        points = np.hstack([xyz, within_bounds(xyz)])[self.draw_points(len(xyz))]
        return Sample(torch.from_numpy(points), torch.tensor([results["label"]]))

    def predict(self, network: Network, clouds: Sequence[Tensor], batch_size: int) -> list[Tensor]:
        return list(network(torch.stack(list(clouds))).argmax(-1, keepdim=True).cpu())
