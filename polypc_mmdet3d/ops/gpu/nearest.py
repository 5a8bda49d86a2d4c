"""Three nearest neighbours, one thread to a target."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from polypc_mmdet3d.ops.gpu.launch import launch, load_xyz, squared_length

_BLOCK = 128


@triton.jit(do_not_specialize=["targets", "sources"])
def search(target, source, distances, index, targets, sources, BLOCK: tl.constexpr):
    cloud = tl.program_id(1).to(tl.int64)
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x, y, z = load_xyz(target + cloud * targets * 3, rows, targets)
    # A key holds a squared distance's bits above the source's index, so ties go to the lowest index.
    first = tl.full([BLOCK], 0x7F800000 << 32, tl.int64)
    second, third = first, first
    for point in range(sources):
        source_x, source_y, source_z = load_xyz(source + cloud * sources * 3, point, sources)
        bits = squared_length(x - source_x, y - source_y, z - source_z).to(tl.int32, bitcast=True) & 0x7FFFFFFF
        key = (bits.to(tl.int64) << 32) | point
        third = tl.minimum(third, tl.maximum(second, key))
        second = tl.minimum(second, tl.maximum(first, key))
        first = tl.minimum(first, key)
    for place in tl.static_range(3):
        chosen = first if place == 0 else second if place == 1 else third
        at = (cloud * targets + rows) * 3 + place
        tl.store(distances + at, tl.sqrt_rn((chosen >> 32).to(tl.int32).to(tl.float32, bitcast=True)), rows < targets)
        tl.store(index + at, chosen & 0x7FFFFFFF, rows < targets)


def three_nn(target: Tensor, source: Tensor) -> tuple[Tensor, Tensor]:
    batch, targets, _ = target.shape
    distances, index = torch.empty_like(target), torch.empty_like(target, dtype=torch.long)
    grid = (triton.cdiv(targets, _BLOCK), batch)
    launch(search, grid, target, source, distances, index, targets, source.shape[1], BLOCK=_BLOCK)
    return distances, index
