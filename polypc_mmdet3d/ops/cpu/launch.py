"""Compiling numba kernels and calling them on tensors."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numba
import torch

helper = numba.njit(cache=True, error_model="numpy")


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` to run on as many threads as torch has. Tensors arrive in it as arrays on the same memory."""
    compiled = numba.njit(cache=True, error_model="numpy", parallel=True)(function)

    @wraps(function)
    def launch(*arguments: Any) -> Any:
        threads = torch.get_num_threads()
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
        if torch.get_num_threads() != threads:  # Starting numba's pool resizes the OpenMP team that both share.
            torch.set_num_threads(threads)
        return compiled(*(value.numpy() if isinstance(value, torch.Tensor) else value for value in arguments))

    return launch
