"""Rotated 3D IoU and NMS in batched torch. Boxes are (..., 7): bottom centre, size, yaw."""

import torch
from torch import Tensor


def box_iou_3d(a: Tensor, b: Tensor) -> Tensor:
    """Return the IoU of each of `a` (..., A, 7) with each of `b` (..., B, 7), as (..., A, B)."""
    return paired_iou_3d(a[..., :, None, :], b[..., None, :, :])


def paired_iou_3d(a: Tensor, b: Tensor) -> Tensor:
    """Return the IoU of `a` and `b`, broadcast against each other."""
    if a.shape[-1] != 7 or b.shape[-1] != 7:
        raise ValueError(f"Expected boxes of 7 numbers, found {a.shape[-1]} and {b.shape[-1]}.")
    dtype, a, b = a.dtype, a.double(), b.double()
    top = torch.minimum(a[..., 2] + a[..., 5], b[..., 2] + b[..., 5])
    height = (top - torch.maximum(a[..., 2], b[..., 2])).clamp(min=0)
    return _over_union(_footprint_overlap(a, b) * height, a[..., 3:6].prod(-1), b[..., 3:6].prod(-1)).to(dtype)


def nms_3d(
    boxes: Tensor,
    scores: Tensor,
    threshold: float,
    labels: Tensor | None = None,
    candidates: Tensor | None = None,
    aligned: bool = False,
) -> Tensor:
    """Greedy NMS of boxes (..., P, 7) in all scenes at once. Returns which are kept, (..., P).

    A box falls to a kept box of its label with a higher score and an IoU above `threshold`. Boxes that are not
    `candidates` take no part. `aligned` compares the axis-aligned boxes round them, as VoteNet does.
    """
    overlaps = _enclosing_iou(boxes) if aligned else box_iou_3d(boxes, boxes)
    rank = scores.argsort(dim=-1, descending=True, stable=True).argsort(-1)
    beats = (overlaps > threshold) & (rank[..., :, None] < rank[..., None, :])
    if labels is not None:
        beats &= labels[..., :, None] == labels[..., None, :]
    kept = candidates = torch.ones_like(scores, dtype=torch.bool) if candidates is None else candidates
    # Pass n settles at least the n best boxes, so the fixed point is the greedy result.
    while not torch.equal(kept, survivors := candidates & ~(beats & kept[..., None]).any(-2)):
        kept = survivors
    return kept


def _footprint_overlap(a: Tensor, b: Tensor) -> Tensor:
    """Integrate x dy round `a`'s outline, clamped into `b`'s rectangle, which by Green's theorem is the shared area.

    Clamping is continuous, so shared edges and corners need no special case.
    """
    along = a[..., 3:4] * a.new_tensor([0.5, -0.5, -0.5, 0.5])
    across = a[..., 4:5] * a.new_tensor([0.5, 0.5, -0.5, -0.5])
    corner_x, corner_y = _rotate(along, across, a[..., 6:] - b[..., 6:])
    centre_x, centre_y = _rotate(a[..., 0:1] - b[..., 0:1], a[..., 1:2] - b[..., 1:2], -b[..., 6:])
    x, y = centre_x + corner_x, centre_y + corner_y
    half_x, half_y = b[..., 3:4] / 2, b[..., 4:5] / 2

    rise = y.roll(-1, -1) - y
    slope = (x.roll(-1, -1) - x) / torch.where(rise.abs() < 1e-12, 1.0, rise)
    y_start = y.clamp(-half_y, half_y)
    y_end = y_start.roll(-1, -1)
    mean_x = _mean_of_clamp(x + slope * (y_start - y), x + slope * (y_end - y), half_x)
    return (mean_x * (y_end - y_start)).sum(-1).clamp(min=0)


def _mean_of_clamp(start: Tensor, end: Tensor, limit: Tensor) -> Tensor:
    """The mean of clamp(x, -limit, limit) as x runs from `start` to `end`."""
    first, last = start.clamp(-limit, limit), end.clamp(-limit, limit)
    integral = last * (end - last / 2) - first * (start - first / 2)
    short = (end - start).abs() < 1e-7
    return torch.where(short, first, integral / torch.where(short, 1.0, end - start))


def _rotate(x: Tensor, y: Tensor, angle: Tensor) -> tuple[Tensor, Tensor]:
    cos, sin = angle.cos(), angle.sin()
    return x * cos - y * sin, x * sin + y * cos


def _enclosing_iou(boxes: Tensor) -> Tensor:
    x, y, bottom, length, width, height, yaw = boxes.unbind(-1)
    cos, sin = yaw.cos().abs(), yaw.sin().abs()
    size = torch.stack([length * cos + width * sin, length * sin + width * cos, height])
    low = torch.stack([x - size[0] / 2, y - size[1] / 2, bottom])
    high = low + size
    shared = torch.minimum(high[..., :, None], high[..., None, :]) - torch.maximum(low[..., :, None], low[..., None, :])
    volume = size.prod(0)
    return _over_union(shared.clamp(min=0).prod(0), volume[..., :, None], volume[..., None, :])


def _over_union(shared: Tensor, volume_a: Tensor, volume_b: Tensor) -> Tensor:
    return shared / (volume_a + volume_b - shared).clamp(min=1e-12)
