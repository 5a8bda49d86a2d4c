"""Ball query: a tile of centres scans the cloud in index order until all its balls are full."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from polypc_mmdet3d.ops.gpu.launch import launch, load_xyz, squared_length
from polypc_mmdet3d.ops.reference import squared_radius

_CENTRES = 8


@triton.jit(do_not_specialize=["size", "count", "k"])
def query(xyz, centres, balls, limit, size, count, k, CENTRES: tl.constexpr, BLOCK: tl.constexpr):
    cloud = tl.program_id(1).to(tl.int64)
    rows = tl.program_id(0) * CENTRES + tl.arange(0, CENTRES)
    centre_x, centre_y, centre_z = load_xyz(centres + cloud * count * 3, rows[:, None], count)
    ball = balls + (cloud * count + rows[:, None]) * k
    found = tl.where(rows < count, 0, k)
    first = tl.zeros([CENTRES], tl.int32) + size
    start = tl.zeros([], tl.int32)
    while (start < size) & (tl.min(found, 0) < k):
        points = start + tl.arange(0, BLOCK)[None, :]
        x, y, z = load_xyz(xyz + cloud * size * 3, points, size)
        hit = (squared_length(centre_x - x, centre_y - y, centre_z - z) < limit) & (points < size)
        place = found[:, None] + tl.cumsum(hit.to(tl.int32), 1) - 1
        tl.store(ball + place, tl.broadcast_to(points, (CENTRES, BLOCK)), hit & (place < k))
        first = tl.minimum(first, tl.min(tl.where(hit, points, size), 1))
        found += tl.sum(hit.to(tl.int32), 1)
        start += BLOCK
    padding = tl.broadcast_to(tl.where(first < size, first, 0)[:, None], (CENTRES, BLOCK))
    for offset in range(0, k, BLOCK):
        places = offset + tl.arange(0, BLOCK)[None, :]
        tl.store(ball + places, padding, (places >= found[:, None]) & (places < k))


def ball_query(xyz: Tensor, centres: Tensor, radius: float, k: int) -> Tensor:
    batch, count, _ = centres.shape
    balls = xyz.new_empty(batch, count, k, dtype=torch.long)
    grid = (triton.cdiv(count, _CENTRES), batch)
    launch(
        query, grid, xyz, centres, balls, squared_radius(radius), xyz.shape[1], count, k, CENTRES=_CENTRES, BLOCK=256
    )
    return balls
