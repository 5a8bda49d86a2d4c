"""The point ops as Triton kernels. Sizes are run-time arguments, so a new architecture seldom needs a new build."""

from polypc_mmdet3d.ops.gpu import layers
from polypc_mmdet3d.ops.gpu.balls import ball_query
from polypc_mmdet3d.ops.gpu.boxes import points_in_boxes
from polypc_mmdet3d.ops.gpu.nearest import three_nn
from polypc_mmdet3d.ops.gpu.rows import group_points, three_interpolate
from polypc_mmdet3d.ops.gpu.sampling import furthest_point_sample

__all__ = [
    "ball_query",
    "furthest_point_sample",
    "group_points",
    "layers",
    "points_in_boxes",
    "three_interpolate",
    "three_nn",
]
