"""The kernels of a fused chain. `ops.layers.functions` says what each computes."""

import torch

from polypc_mmdet3d.ops.cpu.activation import activate, activate_backward, sums
from polypc_mmdet3d.ops.cpu.dense import dense, dense_backward, laid_out
from polypc_mmdet3d.ops.cpu.edges import difference, difference_backward
from polypc_mmdet3d.ops.cpu.pooling import pooled_dense, pooled_dense_backward

DTYPES = (torch.float32,)
__all__ = [
    "activate",
    "activate_backward",
    "dense",
    "dense_backward",
    "difference",
    "difference_backward",
    "laid_out",
    "pooled_dense",
    "pooled_dense_backward",
    "sums",
]
