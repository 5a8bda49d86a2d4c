"""What a kind of task decides. Kinds are registered in mmdet3d's `TASK_UTILS`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from polypc_mmdet3d.datasets.frames import to_scene_frame
from polypc_mmdet3d.errors import check_count
from polypc_mmdet3d.structures import Sample

Results = dict[str, Any]
"""The dict that mmdet3d's transforms pass along."""
Network = Callable[[Tensor], Any]
"""A calibrated subnet: from points (B, N, C) to its head's prediction for each cloud."""


class TaskKind(ABC):
    """Turns a data set's item into the network's input, of `num_points` points with `channels` numbers each."""

    channels: int
    least_group_size = 1

    def __init__(self, num_points: int) -> None:
        check_count(num_points, "kind.num_points")
        self.num_points = num_points

    @abstractmethod
    def sample(self, results: Results, augment: Callable[[Results], Results] | None) -> Sample:
        """Return a sample to train on, or with no `augment` one to score. Draws from numpy's global stream."""

    def predict(self, network: Network, clouds: Sequence[Tensor], batch_size: int) -> list[Any]:
        """Return a prediction, on the CPU, for the points of each sample to score."""
        return list(network(torch.stack(list(clouds))))

    def draw_points(self, available: int) -> np.ndarray:
        """Pick `num_points` indices in random order, with repeats only once all are used."""
        if available >= self.num_points:
            return np.random.default_rng(np.random.randint(2**31)).choice(available, self.num_points, replace=False)
        return np.resize(np.random.permutation(available), self.num_points)


def move_to_scene_frame(results: Results) -> None:
    xyz, origin = to_scene_frame(results["points"].coord.numpy())
    results["points"].coord = xyz
    if "gt_bboxes_3d" in results:
        results["gt_bboxes_3d"].translate(-origin)
