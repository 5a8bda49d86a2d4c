"""Point and box operations on any device, with nothing compiled at install. Features are channels-last."""

from polypc_mmdet3d.ops.backends import backend_name, use_backend
from polypc_mmdet3d.ops.boxes import box_iou_3d, nms_3d
from polypc_mmdet3d.ops.points import (
    ball_query,
    furthest_point_sample,
    group_points,
    points_in_boxes,
    three_interpolate,
    three_nn,
)

__all__ = [
    "backend_name",
    "ball_query",
    "box_iou_3d",
    "furthest_point_sample",
    "group_points",
    "nms_3d",
    "points_in_boxes",
    "three_interpolate",
    "three_nn",
    "use_backend",
]
