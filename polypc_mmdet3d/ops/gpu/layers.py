"""The kernels of a fused chain. `ops.layers.functions` says what each computes."""

import torch

from polypc_mmdet3d.ops.gpu.activation import activate, activate_backward, sums
from polypc_mmdet3d.ops.gpu.dense import dense, dense_backward, laid_out
from polypc_mmdet3d.ops.gpu.edges import difference, difference_backward
from polypc_mmdet3d.ops.gpu.pooling import pooled_dense, pooled_dense_backward

DTYPES = (torch.float32, torch.bfloat16)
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
