"""Masked AdamW in one pass over the elements that are on."""

import numpy as np
from numba import prange
from torch import Tensor

from polypc_mmdet3d.ops.cpu.launch import helper, kernel

_BLOCK = 2**14


@helper
def _update_run(weights, gradient, count, mean, square, settings):
    """Elements with one count, as a row of a layer has, share their bias corrections."""
    lr, first, second, eps, decay = settings
    steps = count[0] + np.float32(1)
    size, correction = np.float32(lr / (1 - first**steps)), np.float32((1 - second**steps) ** -0.5)
    to_mean, to_square, kept, least = (
        np.float32(1 - first),
        np.float32(1 - second),
        np.float32(1 - lr * decay),
        np.float32(eps),
    )
    for at in range(len(weights)):
        count[at] = steps
        mean[at] += (gradient[at] - mean[at]) * to_mean
        square[at] += (gradient[at] * gradient[at] - square[at]) * to_square
        weights[at] = weights[at] * kept - size * mean[at] / (np.sqrt(square[at]) * correction + least)


@helper
def _update_block(start, weights, gradient, mask, count, mean, square, settings):
    end = min(start + _BLOCK, len(weights))
    while start < end:
        stop = start + 1
        while stop < end and mask[stop] == mask[start] and count[stop] == count[start]:
            stop += 1
        if mask[start]:
            run = slice(start, stop)
            _update_run(weights[run], gradient[run], count[run], mean[run], square[run], settings)
        start = stop


@kernel
def _update(weights, gradient, mask, count, mean, square, settings):
    for block in prange((len(weights) + _BLOCK - 1) // _BLOCK):
        _update_block(np.int64(block) * _BLOCK, weights, gradient, mask, count, mean, square, settings)


def masked_adamw(
    weights: Tensor, gradient: Tensor, mask: Tensor, count: Tensor, mean: Tensor, square: Tensor, *settings: float
) -> None:
    _update(weights, gradient, mask, count, mean, square, np.array(settings, np.float64))
