"""The ops in plain torch: the definition that every other backend is held to."""

import math

import numpy as np
import torch
from torch import Tensor

_PAIRS_AT_ONCE = 2**24


def furthest_point_sample(xyz: Tensor, count: int) -> Tensor:
    picked = xyz.new_zeros(len(xyz), count, dtype=torch.long)
    nearest = xyz.new_full(xyz.shape[:2], torch.inf)
    for step in range(1, count):
        newest = group_points(xyz, picked[:, step - 1 : step])
        nearest = torch.minimum(nearest, squared_distances(newest, xyz)[:, 0])
        picked[:, step] = nearest.argmax(1)
    return picked


def ball_query(xyz: Tensor, centres: Tensor, radius: float, k: int) -> Tensor:
    size = xyz.shape[1]
    wanted = torch.arange(1, k + 1, device=xyz.device)
    balls = []
    for some in _in_parts(centres, size):
        hits = (squared_distances(some, xyz) < squared_radius(radius)).cumsum(-1)
        index = torch.searchsorted(hits, wanted.expand(*some.shape[:2], k).contiguous())
        balls.append(torch.where(index < size, index, index[..., :1] % size))
    return torch.cat(balls, 1)


def three_nn(target: Tensor, source: Tensor) -> tuple[Tensor, Tensor]:
    distances, indices = [], []
    for some in _in_parts(target, source.shape[1]):
        squared, index = squared_distances(some, source).sort(dim=-1, stable=True)
        distances.append(squared[..., :3].sqrt())
        indices.append(index[..., :3].clone())
    return torch.cat(distances, 1), torch.cat(indices, 1)


def points_in_boxes(xyz: Tensor, boxes: Tensor) -> Tensor:
    *centre, half_x, half_y, half_z, cos, sin = box_frames(boxes)[:, :, None].unbind(1)
    x, y, z = (xyz[..., axis, None] - centre[axis] for axis in range(3))
    return ((x * cos + y * sin).abs() < half_x) & ((y * cos - x * sin).abs() < half_y) & (z.abs() <= half_z)


def group_points(features: Tensor, index: Tensor) -> Tensor:
    return features.gather(1, index[..., None].expand(-1, -1, features.shape[-1]))


def three_interpolate(features: Tensor, index: Tensor, weights: Tensor) -> Tensor:
    rows = group_points(features, index.flatten(1)).unflatten(1, (-1, 3))
    return (rows * weights[..., None]).sum(2).to(features.dtype)


def masked_adamw(
    weights: Tensor, gradient: Tensor, mask: Tensor, count: Tensor, mean: Tensor, square: Tensor,
    lr: float, first: float, second: float, eps: float, decay: float,
) -> None:  # fmt: skip
    """One AdamW step, in place, on the elements that `mask` sets. All tensors are flat."""
    on = mask.to(weights.dtype)
    steps = count.add_(on).clamp(min=1)
    # This is 1 - beta ** steps, without the cancellation that fp32 suffers in the first steps.
    first_bias, second_bias = (-(steps * (math.log(beta) if beta else -math.inf)).expm1_() for beta in (first, second))
    spread = (square.lerp_(gradient.square(), on * (1 - second)) / second_bias).sqrt_().add_(eps)
    direction = (mean.lerp_(gradient, on * (1 - first)) / first_bias).div_(spread).add_(weights, alpha=decay)
    weights.addcmul_(direction, on, value=-lr)


def squared_radius(radius: float) -> float:
    """Square in fp32, as mmcv does, so that all backends agree on a point at the rim."""
    return float(np.square(np.float32(radius)))


def box_frames(boxes: Tensor) -> Tensor:
    """Turn boxes (B, T, 7) into (B, 8, T): the middle, the half sizes, and the cosine and sine of the yaw."""
    x, y, bottom, length, width, height, yaw = boxes.unbind(-1)
    return torch.stack([x, y, bottom + height / 2, length / 2, width / 2, height / 2, yaw.cos(), yaw.sin()], 1)


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    """(B, A, B'). Kernels add the three terms in this order, unfused, and so get the same bits."""
    x, y, z = (a[:, :, None, axis] - b[:, None, :, axis] for axis in range(3))
    return x * x + y * y + z * z


def _in_parts(queries: Tensor, candidates: int) -> tuple[Tensor, ...]:
    return queries.split(max(1, _PAIRS_AT_ONCE // max(1, len(queries) * candidates)), 1)
