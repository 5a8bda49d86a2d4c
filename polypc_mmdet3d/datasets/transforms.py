"""Augmentation."""

from typing import Any

import numpy as np
from mmdet3d.registry import TRANSFORMS

from polypc_mmdet3d.errors import UserError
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


@TRANSFORMS.register_module()
class RandomStretch:
    """Scales each axis by its own factor. For shapes and blocks: a turned box would not stay a box."""

    def __init__(self, scale: tuple[float, float]) -> None:
        self.scale = scale

    def __call__(self, results: dict[str, Any]) -> dict[str, Any]:
        if "gt_bboxes_3d" in results:
            raise UserError("RandomStretch cannot move boxes. Remove it from the detection task's 'augment'.")
        results["points"].tensor.numpy()[:, :3] *= np.random.uniform(*self.scale, 3).astype(np.float32)
        return results


@TRANSFORMS.register_module()
class RandomQuarterTurn:
    """One of the eight turns and mirrorings that map the x and y axes onto each other.

    A box swaps its length and width rather than turn, so an axis-aligned one keeps its yaw of 0. It suits boxes with
    no front.
    """

    def __call__(self, results: dict[str, Any]) -> dict[str, Any]:
        x_sign, y_sign, straight = np.random.choice([-1, 1], 3)
        turn = [x_sign, 0, 0, y_sign] if straight > 0 else [0, x_sign, y_sign, 0]
        pose = np.array([*turn, 1, 0, 0, 0], np.float32)
        _move(results["points"].tensor.numpy(), pose)
        if "gt_bboxes_3d" in results:
            boxes = results["gt_bboxes_3d"].tensor.numpy()
            _move(boxes, pose)
            boxes[:, 3:5] = boxes[:, 3:5][:, ::straight]
            boxes[:, 6] *= x_sign * y_sign * straight
        return results


@TRANSFORMS.register_module()
class RandomAutoContrast:
    """With this `probability`, moves the colours a random part of the way to filling their whole range."""

    def __init__(self, probability: float = 0.2) -> None:
        self.probability = probability

    def __call__(self, results: dict[str, Any]) -> dict[str, Any]:
        chance, blend = np.random.random(2)
        if chance < self.probability:
            colour = results["points"].tensor.numpy()[:, 3:6]
            colour += blend * ((colour - colour.min(0)) / np.maximum(np.ptp(colour, axis=0), 1e-3) - colour)
        return results


@helper
def _move(rows: np.ndarray, pose: np.ndarray) -> None:
    xx, xy, yx, yy, zz, dx, dy, dz = pose
    for row in range(len(rows)):
        x, y, z = rows[row, 0], rows[row, 1], rows[row, 2]
        rows[row, 0], rows[row, 1], rows[row, 2] = xx * x + xy * y + dx, yx * x + yy * y + dy, zz * z + dz
