"""Starting a chain of layers: fused where the backend has the kernels, else plain."""

from torch import Tensor

from polypc_mmdet3d.ops.backends import backend
from polypc_mmdet3d.ops.layers.fused import FusedChain
from polypc_mmdet3d.ops.layers.memo import Memo
from polypc_mmdet3d.ops.layers.norm import Norm
from polypc_mmdet3d.ops.layers.plain import PlainChain
from polypc_mmdet3d.ops.layers.rows import Balls

Chain = PlainChain | FusedChain


def chain_of_points(features: Tensor, groups: int, fuse: bool = True, memo: Memo = None) -> Chain:
    """Start from `features` (B, ..., C), whose first axis holds `groups` equal groups."""
    kernels = _kernels(features, fuse)
    return FusedChain.of_points(kernels, features, groups, memo) if kernels else PlainChain(features, groups)


def chain_of_edges(
    terms: Tensor, offset_weight: Tensor, balls: Balls, norm: Norm, groups: int, fuse: bool = True, memo: Memo = None
) -> Chain:
    """Start with a layer on [f_j; (p_j - p_i) / r]. Its feature columns come applied to each point, as `terms`."""
    kernels = _kernels(terms, fuse)
    if kernels:
        return FusedChain.of_edges(kernels, terms, offset_weight, balls, norm, groups, memo)
    return PlainChain.of_edges(terms, offset_weight, balls, norm, groups)


def _kernels(features: Tensor, fuse: bool) -> object:
    kernels = getattr(backend(features.device), "layers", None) if fuse else None
    return kernels if kernels and features.dtype in kernels.DTYPES else None
