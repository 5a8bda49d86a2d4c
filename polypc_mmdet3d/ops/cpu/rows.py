"""Weighted sums of rows and their transpose. One thread owns a cloud, so gradients add up in a fixed order."""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from polypc_mmdet3d.ops.cpu.launch import kernel
from polypc_mmdet3d.ops.rows import RowKernels


@kernel
def _gather_rows(features: np.ndarray, index: np.ndarray, weights: np.ndarray | None, sums: np.ndarray) -> None:
    for cloud in prange(len(index)):
        for row in range(index.shape[1]):
            for place in range(index.shape[2]):
                source = np.uint64(index[cloud, row, place])
                weight = np.float32(1) if weights is None else weights[cloud, row, place]
                for channel in range(features.shape[2]):
                    term = weight * features[cloud, source, channel]
                    sums[cloud, row, channel] = sums[cloud, row, channel] + term if place else term


@kernel
def _scatter_rows(gradient: np.ndarray, index: np.ndarray, weights: np.ndarray | None, sums: np.ndarray) -> None:
    for cloud in prange(len(index)):
        for row in range(index.shape[1]):
            for place in range(index.shape[2]):
                source = np.uint64(index[cloud, row, place])
                weight = np.float32(1) if weights is None else weights[cloud, row, place]
                for channel in range(gradient.shape[2]):
                    sums[cloud, source, channel] += weight * gradient[cloud, row, channel]


def _gather(features: Tensor, index: Tensor, weights: Tensor | None) -> Tensor:
    if index.numel():
        low, high = index.aminmax()
        if low < 0 or high >= features.shape[1]:
            raise IndexError(f"Expected indices from 0 to {features.shape[1] - 1}, found {low} to {high}.")
    wide = _at_least_fp32(features)
    sums = wide.new_empty(*index.shape[:2], features.shape[2])
    _gather_rows(wide, index.contiguous(), weights, sums)
    return sums.to(features.dtype)


def _scatter(gradient: Tensor, index: Tensor, weights: Tensor | None, size: int) -> Tensor:
    wide = _at_least_fp32(gradient)
    sums = wide.new_zeros(len(index), size, gradient.shape[2])
    _scatter_rows(wide, index.contiguous(), weights, sums)
    return sums.to(gradient.dtype)


def _at_least_fp32(values: Tensor) -> Tensor:
    """numba has no half-precision types."""
    return values.to(torch.promote_types(values.dtype, torch.float32))


_kernels = RowKernels(_gather, _scatter)
group_points, three_interpolate = _kernels.group_points, _kernels.three_interpolate
