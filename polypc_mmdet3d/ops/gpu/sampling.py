"""Furthest point sampling, one program to a cloud."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from polypc_mmdet3d.ops.gpu.launch import launch, load_xyz, squared_length

_MOST_IN_REGISTERS = 8192


@triton.jit(do_not_specialize=["size", "count"])
def sample_in_registers(xyz, picked, size, count, BLOCK: tl.constexpr):
    cloud = tl.program_id(0).to(tl.int64)
    xyz += cloud * size * 3
    x, y, z = load_xyz(xyz, tl.arange(0, BLOCK), size)
    nearest = tl.full([BLOCK], float("inf"), tl.float32)
    newest = tl.zeros([], tl.int32)
    for step in range(count):
        tl.store(picked + cloud * count + step, newest)
        new_x, new_y, new_z = load_xyz(xyz, newest, size)
        nearest = tl.minimum(nearest, squared_length(x - new_x, y - new_y, z - new_z))
        newest = tl.minimum(tl.argmax(nearest, 0, tie_break_left=True), size - 1)


@triton.jit(do_not_specialize=["size", "count"])
def sample_in_blocks(xyz, picked, distances, size, count, BLOCK: tl.constexpr):
    cloud = tl.program_id(0).to(tl.int64)
    xyz += cloud * size * 3
    distances += cloud * size
    newest = tl.zeros([], tl.int32)
    for step in range(count):
        tl.store(picked + cloud * count + step, newest)
        new_x, new_y, new_z = load_xyz(xyz, newest, size)
        furthest = tl.full([BLOCK], -1.0, tl.float32)
        owner = tl.zeros([BLOCK], tl.int32)
        for start in range(0, size, BLOCK):
            rows = start + tl.arange(0, BLOCK)
            x, y, z = load_xyz(xyz, rows, size)
            nearest = tl.load(distances + rows, rows < size, other=-1.0)
            nearest = tl.minimum(nearest, squared_length(x - new_x, y - new_y, z - new_z))
            tl.store(distances + rows, nearest, rows < size)
            owner = tl.where(nearest > furthest, rows, owner)
            furthest = tl.maximum(furthest, nearest)
        newest = tl.min(tl.where(furthest == tl.max(furthest, 0), owner, size - 1), 0)
        tl.debug_barrier()


def furthest_point_sample(xyz: Tensor, count: int) -> Tensor:
    batch, size, _ = xyz.shape
    picked = xyz.new_empty(batch, count, dtype=torch.long)
    if size <= _MOST_IN_REGISTERS:
        block = max(256, triton.next_power_of_2(size))
        launch(sample_in_registers, (batch,), xyz, picked, size, count, BLOCK=block, num_warps=min(16, block // 256))
    else:
        distances = xyz.new_full((batch, size), torch.inf)
        launch(sample_in_blocks, (batch,), xyz, picked, distances, size, count, BLOCK=4096, num_warps=16)
    return picked
