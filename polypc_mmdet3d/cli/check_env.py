"""`polypc check-env`. It imports late, so that it can report on an installation that is broken."""

import platform
import shutil
from argparse import Namespace
from collections.abc import Iterator

from polypc_mmdet3d import __version__
from polypc_mmdet3d.cli.installation import PIP, installed, mismatches
from polypc_mmdet3d.errors import UserError

_SHOWN = ("torch", "numpy", "numba", "triton", "mmcv", "mmcv-lite", "mmengine", "mmdet", "mmdet3d")


def run(options: Namespace) -> None:
    _row("Poly-PC", __version__)
    _row("Python", f"{platform.python_version()}, {platform.system()} {platform.machine()}")
    for name in _SHOWN:
        _row(name, installed(name) or "not installed")
    faults = mismatches()
    try:
        faults += _try_backends()
        import polypc_mmdet3d.plugin  # noqa: F401
    except Exception as error:  # A broken package can fail in any way.
        fix = "Build mmcv against this torch, or uninstall it and reinstall mmcv-lite." if "_ext" in str(error) else ""
        faults += [] if faults else [f"An import fails: {error}. {fix or f'Run: {PIP} check'}"]
    if faults:
        raise UserError("\n  ".join(["This installation needs mending.", *faults]))
    print("Everything works.")


def _try_backends() -> Iterator[str]:
    """Sample a cloud on each backend that each device has, and yield the faults."""
    import torch

    from polypc_mmdet3d import ops
    from polypc_mmdet3d.machine import usable_cores
    from polypc_mmdet3d.ops.backends import has_compiled_mmcv

    devices = {"cpu": (f"{usable_cores()} cores", ["reference", "numba"])}
    for number in range(torch.cuda.device_count()):
        devices[f"cuda:{number}"] = torch.cuda.get_device_name(number), ["reference", "triton"]
        devices[f"cuda:{number}"][1].extend(["mmcv"] * has_compiled_mmcv())
    xyz = torch.rand(2, 300, 3, generator=torch.Generator().manual_seed(0))
    with ops.use_backend("reference"):
        expected = ops.furthest_point_sample(xyz, 20)
    for device, (what, backends) in devices.items():
        _row(device, f"{what}; uses {ops.backend_name(torch.device(device))}")
        for name in backends:
            try:
                with ops.use_backend(name):
                    torch.testing.assert_close(ops.furthest_point_sample(xyz.to(device), 20).cpu(), expected)
                _row(f"  {name}", "works")
            except Exception as error:  # Compilers and drivers fail with many types.
                _row(f"  {name}", "FAILS")
                fix = "It needs a C compiler and Python's headers." if name == "triton" else "Reinstall it."
                yield f"The backend {name} fails on {device}: {' '.join(str(error).split())[:200]} {fix}"
    if len(devices) == 1:
        _row("GPU", f"none that torch can use; {'it is built for CUDA' if torch.version.cuda else 'it is a CPU build'}")
        if shutil.which("nvidia-smi"):
            _row("", "To use this machine's GPU, install a torch built for the CUDA version that nvidia-smi shows.")


def _row(name: str, value: str) -> None:
    print(f"{name:<12} {value}", flush=True)
