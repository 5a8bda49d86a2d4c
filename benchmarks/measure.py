"""Timing, peak memory, and the report."""

import ctypes
import gc
import os
import platform
import re
import time
from collections.abc import Callable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import torch

from polypc_mmdet3d import ops
from polypc_mmdet3d.files import write_json
from polypc_mmdet3d.machine import default_device, keep_freed_memory, usable_cores
from polypc_mmdet3d.ops.backends import has_compiled_mmcv

DEVICE = default_device()
ON_GPU = DEVICE.type == "cuda"
Work = Callable[[], object]
_PACKAGES = (
    "torch",
    "numpy",
    "numba",
    "triton",
    "mmdet3d",
    "mmcv",
    "mmcv-lite",
    "fpsample",
    "torch-quickfps",
    "torch-fps",
)


def seconds(work: Work) -> float:
    wait = torch.cuda.synchronize if ON_GPU else lambda: None
    wait()
    start = time.perf_counter()
    work()
    wait()
    return time.perf_counter() - start


def summary(times: list[float]) -> dict[str, float]:
    figures = [*np.percentile(times, [50, 10, 90]), np.mean(times)]
    return dict(
        zip(["median_ms", "p10_ms", "p90_ms", "mean_ms"], (round(1e3 * each, 3) for each in figures), strict=True)
    )


def timed(work: Work, repeats: int, warm_up: int = 1) -> dict[str, float]:
    return summary([seconds(work) for _ in range(warm_up + repeats)][warm_up:])


def timed_with_memory(work: Work, repeats: int, warm_up: int = 1) -> dict[str, float]:
    """Adds the most memory held above that at the start: allocated on a GPU, resident on a CPU."""
    gc.collect()
    if ON_GPU:
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
    else:
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        before = _status("VmRSS")
    figures = timed(work, repeats, warm_up)
    peak = torch.cuda.max_memory_allocated() if ON_GPU else _status("VmHWM")
    return figures | {"peak_mb": round((peak - before) / 2**20)}


def fastest(settings: Mapping[str, Work]) -> list[str]:
    """Try each setting of a peer. Return the fastest that works, and the fastest in fp32 if that is another."""
    times = {}
    for name, work in settings.items():
        try:
            times[name] = min(seconds(work) for _ in range(3 if ON_GPU else 2))
        except (RuntimeError, AssertionError, TypeError) as error:
            print(f"  {name} does not work: {type(error).__name__} {str(error)[:80]}")
    ranked = sorted(times, key=times.__getitem__)
    return list(dict.fromkeys([ranked[0], next(name for name in ranked if name.startswith("fp32"))]))


def profile(work: Work, repeats: int) -> dict[str, float]:
    """Milliseconds of the device's time in the costliest ops, and in all the rest."""
    with torch.profiler.profile() as profiler:
        for _ in range(repeats):
            work()
    spent = {
        each.key: each.self_device_time_total if ON_GPU else each.self_cpu_time_total
        for each in profiler.key_averages()
    }
    costliest = sorted(spent.items(), key=lambda pair: -pair[1])
    shown = [*costliest[:8], ("the rest", sum(time for _, time in costliest[8:]))]
    return {name[:60]: round(time / repeats / 1e3, 1) for name, time in shown}


class Report:
    """Writes its file again after every row. Every contender gets the allocator settings that training uses."""

    def __init__(self, path: Path) -> None:
        keep_freed_memory()
        torch.backends.cudnn.benchmark = True
        self.path, self.rows = path, []
        installed = {each.name: each.version for each in metadata.distributions()}
        self.machine = {
            "cpu": re.findall(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[0] or platform.machine(),
            "cpu_capability": torch.backends.cpu.get_cpu_capability(),
            "cores": usable_cores(),
            "gpu": torch.cuda.get_device_name() if ON_GPU else None,
            "backend": ops.backend_name(torch.zeros(1, device=DEVICE).device),
            "compiled_mmcv": has_compiled_mmcv(),
            "python": platform.python_version(),
            "versions": {name: installed[name] for name in _PACKAGES if name in installed},
        }

    def add(self, work: str, contender: str, figures: Mapping[str, Any]) -> None:
        self.rows.append({"work": work, "contender": contender, **figures})
        print(f"{work:<44} {contender:<34}", *(f"{key}={value}" for key, value in figures.items()), flush=True)
        write_json(self.path, {"machine": self.machine, "rows": self.rows})


def _status(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{os.getpid()}/status").read_text())[1])
