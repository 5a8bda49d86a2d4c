"""Points in rotated boxes, a tile of points against a tile of boxes."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from polypc_mmdet3d.ops.gpu.launch import launch, load_xyz
from polypc_mmdet3d.ops.reference import box_frames

_POINTS, _BOXES = 128, 16


@triton.jit(do_not_specialize=["size", "count"])
def enclose(xyz, frames, inside, size, count, POINTS: tl.constexpr, BOXES: tl.constexpr):
    cloud = tl.program_id(2).to(tl.int64)
    points = tl.program_id(0) * POINTS + tl.arange(0, POINTS)[:, None]
    boxes = tl.program_id(1) * BOXES + tl.arange(0, BOXES)[None, :]
    frame = frames + cloud * 8 * count + tl.minimum(boxes, count - 1)
    point_x, point_y, point_z = load_xyz(xyz + cloud * size * 3, points, size)
    x, y, z = point_x - tl.load(frame), point_y - tl.load(frame + count), point_z - tl.load(frame + 2 * count)
    cos, sin = tl.load(frame + 6 * count), tl.load(frame + 7 * count)
    held = tl.abs(x * cos + y * sin) < tl.load(frame + 3 * count)
    held &= tl.abs(y * cos - x * sin) < tl.load(frame + 4 * count)
    held &= tl.abs(z) <= tl.load(frame + 5 * count)
    tl.store(inside + (cloud * size + points) * count + boxes, held.to(tl.uint8), (points < size) & (boxes < count))


def points_in_boxes(xyz: Tensor, boxes: Tensor) -> Tensor:
    (batch, size, _), count = xyz.shape, boxes.shape[1]
    inside = xyz.new_empty(batch, size, count, dtype=torch.uint8)
    grid = (triton.cdiv(size, _POINTS), triton.cdiv(count, _BOXES), batch)
    launch(enclose, grid, xyz, box_frames(boxes), inside, size, count, POINTS=_POINTS, BOXES=_BOXES)
    return inside.view(torch.bool)
