"""Points in rotated boxes, vectorised over the boxes."""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from polypc_mmdet3d.ops.cpu.launch import kernel
from polypc_mmdet3d.ops.reference import box_frames


@kernel
def _test_points(xyz: np.ndarray, frames: np.ndarray, inside: np.ndarray) -> None:
    for cloud in prange(len(xyz)):
        frame = frames[cloud]
        for point in range(xyz.shape[1]):
            px, py, pz = xyz[cloud, point, 0], xyz[cloud, point, 1], xyz[cloud, point, 2]
            for box in range(frame.shape[1]):
                x, y, z = px - frame[0, box], py - frame[1, box], pz - frame[2, box]
                cos, sin = frame[6, box], frame[7, box]
                beside = (abs(x * cos + y * sin) < frame[3, box]) & (abs(y * cos - x * sin) < frame[4, box])
                inside[cloud, point, box] = beside & (abs(z) <= frame[5, box])


def points_in_boxes(xyz: Tensor, boxes: Tensor) -> Tensor:
    inside = torch.empty(*xyz.shape[:2], boxes.shape[1], dtype=torch.bool)
    _test_points(xyz, box_frames(boxes), inside)
    return inside
