"""A stand-in for `mmcv._ext`, the compiled half of mmcv.

mmcv-lite lacks it, and then nothing that touches `mmcv.ops` imports, which includes most of mmdet3d. The stand-in
lets everything import and runs the ops of stock VoteNet and PointNet++ on ours, on any device. The functions below
have the extension's signatures: channels-first, writing into their output arguments.
"""

import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from typing import Any

import torch
from torch import Tensor

from polypc_mmdet3d import ops
from polypc_mmdet3d.ops.backends import has_compiled_mmcv


@cache
def install_stand_in() -> None:
    """Call before importing mmdet3d's models, structures or data sets. Beside a compiled mmcv it does nothing."""
    if has_compiled_mmcv():
        return
    extension = module_from_spec(ModuleSpec("mmcv._ext", None))
    vars(extension).update(
        __getattr__=_missing,
        ball_query_forward=_ball_query,
        box_iou_rotated=_box_iou_rotated,
        gather_points_backward=_group_backward,
        gather_points_forward=_group,
        group_points_backward=_group_backward,
        group_points_forward=_group,
        three_interpolate_backward=_interpolate_backward,
        three_interpolate_forward=_interpolate,
        three_nn_forward=_three_nn,
    )
    sys.modules["mmcv._ext"] = extension

    # These two wrappers name torch.cuda themselves before they reach the extension.
    from mmcv.ops.furthest_point_sample import FurthestPointSampling
    from mmdet3d.structures.bbox_3d import base_box3d

    FurthestPointSampling.forward = staticmethod(lambda _, xyz, count: ops.furthest_point_sample(xyz, count).int())
    base_box3d.points_in_boxes_all = sys.modules["mmcv.ops"].points_in_boxes_all = _points_in_boxes  # type: ignore


def _missing(name: str) -> Callable[..., None]:
    if name.startswith("__"):
        raise AttributeError(name)

    def refuse(*_: Any, **__: Any) -> None:
        raise NotImplementedError(f"mmcv's '{name}' needs a compiled mmcv, and only mmcv-lite is installed.")

    return refuse


def _ball_query(centres: Tensor, xyz: Tensor, balls: Tensor, *, min_radius: float, max_radius: float, **_: int) -> None:
    if min_radius:
        _missing("ball_query_forward with a min_radius")()
    balls.copy_(ops.ball_query(xyz, centres, max_radius, balls.shape[-1]))


def _three_nn(target: Tensor, source: Tensor, squared: Tensor, index: Tensor, **_: int) -> None:
    distances, nearest = ops.three_nn(target, source)
    squared.copy_(distances.square())
    index.copy_(nearest)


def _points_in_boxes(points: Tensor, boxes: Tensor) -> Tensor:
    return ops.points_in_boxes(points, boxes).int()


def _per_channel(index: Tensor, features: Tensor) -> Tensor:
    return index.flatten(1).long()[:, None].expand(-1, features.shape[1], -1)


def _group(features: Tensor, index: Tensor, grouped: Tensor, **_: int) -> None:
    torch.gather(features, 2, _per_channel(index, features), out=grouped.flatten(2))


def _group_backward(gradient: Tensor, index: Tensor, sums: Tensor, **_: int) -> None:
    sums.scatter_add_(2, _per_channel(index, sums), gradient.flatten(2).to(sums.dtype))


def _interpolate(features: Tensor, index: Tensor, weights: Tensor, output: Tensor, **_: int) -> None:
    output.copy_(ops.three_interpolate(features.mT, index, weights).mT)


def _interpolate_backward(gradient: Tensor, index: Tensor, weights: Tensor, sums: Tensor, **_: int) -> None:
    _group_backward(gradient[..., None] * weights[:, None], index, sums)


def _box_iou_rotated(a: Tensor, b: Tensor, ious: Tensor, mode_flag: int, aligned: bool) -> None:
    """Rectangles (x, y, length, width, yaw) overlap as boxes of one height do."""
    if mode_flag or aligned:
        _missing("box_iou_rotated with mode='iof' or aligned=True")()
    boxes = [
        torch.stack([x, y, torch.zeros_like(x), length, width, torch.ones_like(x), yaw], -1)
        for x, y, length, width, yaw in (a.unbind(-1), b.unbind(-1))
    ]
    ious.copy_(ops.box_iou_3d(*boxes).view_as(ious))
