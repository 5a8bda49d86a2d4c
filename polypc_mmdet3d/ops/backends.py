"""Which implementation of the point ops runs on a device."""

import importlib
import importlib.util
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType

import torch

from polypc_mmdet3d.errors import UserError, check_choice
from polypc_mmdet3d.ops.parity import check_chain_parity, check_parity

_MODULES = {"reference": "reference", "numba": "cpu", "triton": "gpu", "mmcv": "mmcv_cuda", "onnx": "onnx_graph"}
_chosen: list[str] = []


@contextmanager
def use_backend(name: str) -> Iterator[None]:
    """Run the point ops on `reference`, `numba`, `triton` or `mmcv` inside the block, whatever POLYPC_BACKEND says."""
    _chosen.append(name)
    try:
        yield
    finally:
        _chosen.pop()


def backend_name(device: torch.device) -> str:
    """Name the backend that tensors on `device` get now."""
    return _chosen[-1] if _chosen else os.environ.get("POLYPC_BACKEND") or _default(device)


def backend(device: torch.device) -> ModuleType:
    return _load(backend_name(device), device.type)


def has_compiled_mmcv() -> bool:
    """The stand-in for `mmcv._ext` has no file, so it never counts."""
    spec = importlib.util.find_spec("mmcv._ext")
    return spec is not None and spec.has_location


def has_bf16(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


@cache
def _default(device: torch.device) -> str:
    """Triton is trusted on a GPU only after it has matched the reference on that GPU."""
    if device.type != "cuda":
        return "numba" if device.type == "cpu" else "reference"
    try:
        kernels = _load("triton", device.type)
        check_parity(kernels, device)
        check_chain_parity(kernels.layers, device, torch.float32, "train")
        check_chain_parity(kernels.layers, device, torch.float32, "predict")
        if has_bf16(device):
            check_chain_parity(kernels.layers, device, torch.bfloat16, "train")
    except Exception as error:  # Triton reports a missing compiler or driver through many types.
        warnings.warn(f"Using the slow torch ops on {device}: the Triton kernels failed there. {error}", stacklevel=1)
        return "reference"
    return "triton"


@cache
def _load(name: str, device_type: str) -> ModuleType:
    check_choice(name, "POLYPC_BACKEND", _MODULES)
    if name == "mmcv" and not has_compiled_mmcv():
        raise UserError("The 'mmcv' backend needs a compiled mmcv. Install one, or unset POLYPC_BACKEND.")
    interpreted = os.environ.get("TRITON_INTERPRET") == "1"
    needed = {"numba": "cpu", "mmcv": "cuda", "triton": device_type if interpreted else "cuda"}.get(name, device_type)
    if device_type != needed:
        raise UserError(f"The '{name}' backend runs on {needed}, not on {device_type}. Unset POLYPC_BACKEND.")
    return importlib.import_module(f"polypc_mmdet3d.ops.{_MODULES[name]}")
