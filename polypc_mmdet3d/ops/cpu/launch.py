"""Compiling numba kernels and calling them on tensors."""

import warnings
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

import numba
import torch

warnings.filterwarnings("ignore", ".*The TBB threading layer")  # numba finds an old one, and takes OpenMP.
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def helper(function: Callable[..., Any], parallel: bool = False) -> Any:
    """Compile `function` on first use, and cache it on disk if there is a folder to write to."""
    # numba's cache misses a change to a function in another file, so its name carries all of this folder's sources.
    function.__qualname__ += f"_{_SOURCES:x}"
    compiled = numba.njit(error_model="numpy", parallel=parallel)(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` to run on as many threads as torch has. Tensors arrive in it as arrays on the same memory."""
    compiled = helper(function, parallel=True)

    @wraps(function)
    def launch(*arguments: Any) -> Any:
        threads = torch.get_num_threads()
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
        if torch.get_num_threads() != threads:  # Starting numba's pool resizes the OpenMP team that both share.
            torch.set_num_threads(threads)
        return compiled(*(value.detach().numpy() if isinstance(value, torch.Tensor) else value for value in arguments))

    return launch
