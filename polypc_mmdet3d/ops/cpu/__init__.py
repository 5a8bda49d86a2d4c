"""The point ops as numba kernels, threaded over clouds."""

from polypc_mmdet3d.ops.cpu import layers
from polypc_mmdet3d.ops.cpu.adamw import masked_adamw
from polypc_mmdet3d.ops.cpu.balls import ball_query
from polypc_mmdet3d.ops.cpu.boxes import points_in_boxes
from polypc_mmdet3d.ops.cpu.nearest import three_nn
from polypc_mmdet3d.ops.cpu.rows import group_points, three_interpolate
from polypc_mmdet3d.ops.cpu.sampling import furthest_point_sample

__all__ = [
    "ball_query",
    "furthest_point_sample",
    "group_points",
    "layers",
    "masked_adamw",
    "points_in_boxes",
    "three_interpolate",
    "three_nn",
]
