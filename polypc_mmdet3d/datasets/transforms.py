"""Augmentation."""

from typing import Any

import numpy as np
from mmdet3d.registry import TRANSFORMS

from polypc_mmdet3d.ops.cpu.launch import helper


@TRANSFORMS.register_module()
class RandomPose:
    """mmdet3d's horizontal `RandomFlip3D` and then its `GlobalRotScaleTrans`, with the same draws, in one pass.

    `flip` is a probability, `rotation` the largest turn about z in radians, and `shift` a standard deviation.
    """

    def __init__(
        self, flip: float = 0, rotation: float = 0, scale: tuple[float, float] = (1, 1), shift: float = 0
    ) -> None:
        self.flip, self.rotation, self.scale, self.shift = flip, rotation, scale, shift

    def __call__(self, results: dict[str, Any]) -> dict[str, Any]:
        mirror = -1 if np.random.random(2)[0] < self.flip else 1
        angle, scale = np.random.uniform(-self.rotation, self.rotation), np.random.uniform(*self.scale)
        cos, sin = scale * np.cos(angle), scale * np.sin(angle)
        pose = np.array([mirror * cos, -sin, mirror * sin, cos, scale, *np.random.normal(0, self.shift, 3)], np.float32)
        _move(results["points"].tensor.numpy(), pose)
        if "gt_bboxes_3d" in results:
            boxes = results["gt_bboxes_3d"].tensor.numpy()
            _move(boxes, pose)
            boxes[:, 3:6] *= scale
            boxes[:, 6] = (np.pi - boxes[:, 6] if mirror < 0 else boxes[:, 6]) + angle
        return results


@helper
def _move(rows: np.ndarray, pose: np.ndarray) -> None:
    xx, xy, yx, yy, zz, dx, dy, dz = pose
    for row in range(len(rows)):
        x, y, z = rows[row, 0], rows[row, 1], rows[row, 2]
        rows[row, 0], rows[row, 1], rows[row, 2] = xx * x + xy * y + dx, yx * x + yy * y + dy, zz * z + dz
