"""The point ops. Each checks its arguments and calls the chosen backend with contiguous fp32 coordinates."""

import torch
from torch import Tensor

from polypc_mmdet3d.ops.backends import backend


def furthest_point_sample(xyz: Tensor, count: int) -> Tensor:
    """Pick `count` points of each cloud (B, N, 3), each the furthest from those before, as (B, count) indices.

    It starts at index 0, breaks ties by the lowest index, and repeats index 0 once distinct points run out.
    """
    (xyz,) = _coordinates(xyz=xyz)
    _check_at_least(1, count=count, points=xyz.shape[1])
    return backend(xyz.device).furthest_point_sample(xyz, count)


def ball_query(xyz: Tensor, centres: Tensor, radius: float, k: int) -> Tensor:
    """Return the first `k` points of `xyz` (B, N, 3) closer than `radius` to each centre (B, M, 3), as (B, M, k).

    A short ball is padded with its first hit, and an empty one is all zeros.
    """
    xyz, centres = _coordinates(xyz=xyz, centres=centres)
    _check_at_least(1, k=k, points=xyz.shape[1], centres=centres.shape[1])
    if not radius > 0:
        raise ValueError(f"Expected a positive radius, found {radius}.")
    return backend(xyz.device).ball_query(xyz, centres, float(radius), k)


def three_nn(target: Tensor, source: Tensor) -> tuple[Tensor, Tensor]:
    """Return distances, ascending, and indices of the three nearest of `source` (B, M, 3), both (B, N, 3)."""
    target, source = _coordinates(target=target, source=source)
    _check_at_least(3, sources=source.shape[1])
    return backend(target.device).three_nn(target, source)


def points_in_boxes(xyz: Tensor, boxes: Tensor) -> Tensor:
    """Say which of `boxes` (B, T, 7) hold each point, as (B, N, T). Sides are outside; top and bottom are inside."""
    (xyz,) = _coordinates(xyz=xyz)
    if boxes.ndim != 3 or boxes.shape[::2] != (len(xyz), 7):
        raise ValueError(f"Expected boxes of shape ({len(xyz)}, T, 7), found {tuple(boxes.shape)}.")
    if not xyz.numel() or not boxes.numel():
        return xyz.new_zeros(*xyz.shape[:2], boxes.shape[1], dtype=torch.bool)
    return backend(xyz.device).points_in_boxes(xyz, boxes.detach().float().contiguous())


def group_points(features: Tensor, index: Tensor) -> Tensor:
    """Gather rows of `features` (B, N, C) at `index` (B, ...), as (B, ..., C). Gradients reach `features`."""
    _check_features(features, index)
    rows = backend(features.device).group_points(features.contiguous(), index.long().flatten(1).contiguous())
    return rows.view(*index.shape, features.shape[-1])


def three_interpolate(features: Tensor, index: Tensor, weights: Tensor) -> Tensor:
    """Sum rows of `features` (B, M, C) at `index` (B, N, 3), times `weights`. Gradients reach `features` only."""
    _check_features(features, index)
    if index.shape != weights.shape or index.shape[2:] != (3,):
        raise ValueError(f"Expected index and weights of shape (B, N, 3), found {index.shape} and {weights.shape}.")
    return backend(features.device).three_interpolate(
        features.contiguous(), index.long().contiguous(), weights.detach().float().contiguous()
    )


def _coordinates(**clouds: Tensor) -> list[Tensor]:
    batch = len(next(iter(clouds.values())))
    for name, cloud in clouds.items():
        if cloud.ndim != 3 or cloud.shape[::2] != (batch, 3):
            raise ValueError(f"Expected {name} of shape (B, N, 3), with one B for all, found {tuple(cloud.shape)}.")
    return [cloud.detach().float().contiguous() for cloud in clouds.values()]


def _check_features(features: Tensor, index: Tensor) -> None:
    if features.ndim != 3 or len(features) != len(index):
        raise ValueError(f"Expected features of shape ({len(index)}, N, C), found {tuple(features.shape)}.")


def _check_at_least(least: int, **counts: int) -> None:
    for name, count in counts.items():
        if count < least:
            raise ValueError(f"Expected {name} to be at least {least}, found {count}.")
