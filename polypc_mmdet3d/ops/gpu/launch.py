"""Launching Triton kernels, and the distance that they share."""

import os
import tempfile
from typing import Any

import torch
import triton
import triton.language as tl

if not os.access(os.path.expanduser("~"), os.W_OK) and not {"TRITON_HOME", "TRITON_CACHE_DIR"} & set(os.environ):
    _cache = tempfile.TemporaryDirectory()  # Triton cannot compile without one.
    os.environ["TRITON_CACHE_DIR"] = _cache.name


def launch(kernel: Any, grid: tuple[int, ...], *arguments: Any, **constants: Any) -> None:
    """Keep multiplies and adds apart, so that distances have the reference's bits."""
    launch_fused(kernel, grid, *arguments, **constants, enable_fp_fusion=False)


def launch_fused(kernel: Any, grid: tuple[int, ...], *arguments: Any, **constants: Any) -> None:
    """Run on the first argument's GPU."""
    with torch.cuda.device_of(arguments[0]):
        kernel[grid](*arguments, **constants)


@triton.jit
def load_xyz(cloud, rows, size):
    """Rows past the end repeat the last point."""
    start = cloud + tl.minimum(rows, size - 1) * 3
    return tl.load(start), tl.load(start + 1), tl.load(start + 2)


@triton.jit
def squared_length(x, y, z):
    return x * x + y * y + z * z
