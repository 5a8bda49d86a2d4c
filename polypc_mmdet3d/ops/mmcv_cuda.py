"""The point ops on a compiled mmcv's CUDA kernels, which are channels-first and fp32 with int32 indices."""

from mmcv import ops
from torch import Tensor


def furthest_point_sample(xyz: Tensor, count: int) -> Tensor:
    return ops.furthest_point_sample(xyz, count).long()


def ball_query(xyz: Tensor, centres: Tensor, radius: float, k: int) -> Tensor:
    return ops.ball_query(0.0, radius, k, xyz, centres).long()


def three_nn(target: Tensor, source: Tensor) -> tuple[Tensor, Tensor]:
    distances, index = ops.three_nn(target, source)
    return distances, index.long()


def points_in_boxes(xyz: Tensor, boxes: Tensor) -> Tensor:
    return ops.points_in_boxes_all(xyz, boxes).bool()


def group_points(features: Tensor, index: Tensor) -> Tensor:
    grouped = ops.grouping_operation(_transposed(features).float(), index[..., None].int())
    return _transposed(grouped[..., 0]).to(features.dtype)


def three_interpolate(features: Tensor, index: Tensor, weights: Tensor) -> Tensor:
    return _transposed(ops.three_interpolate(_transposed(features).float(), index.int(), weights)).to(features.dtype)


def _transposed(features: Tensor) -> Tensor:
    return features.transpose(1, 2).contiguous()
