"""Each task's training step, on a batch that is already on the device."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from mmengine.config import Config
from torch import Tensor

from benchmarks import peers
from benchmarks.measure import DEVICE, ON_GPU, Report, fastest, profile, timed, timed_with_memory
from benchmarks.recipes import FOLDERS, one_task, task_of
from polypc_mmdet3d.models.polypc import PolyPC
from polypc_mmdet3d.models.space import Architecture
from polypc_mmdet3d.ops.backends import backend
from polypc_mmdet3d.structures import Batch
from polypc_mmdet3d.upstream.runner import build_runner


def run(report: Report, data: Path, repeats: int) -> None:
    rates = _peak_rates()
    report.add("the device's limits", "torch", rates)
    for task in FOLDERS:
        for groups in (1, 8) if ON_GPU else (1,):
            config = one_task(task, data, groups=groups)
            batch = task_of(config, task).training_batch(0, 0, range(groups)).to(DEVICE)
            work = f"step, {task}, batch {len(batch.points)}"
            report.add(work, "Poly-PC base", _our_step(config, batch, repeats, rates))
            for setting in fastest(peers.training_steps(task, batch)):
                figures = timed_with_memory(peers.training_steps(task, batch)[setting], max(3, repeats // 3))
                report.add(work, peers.NAMES[task], figures | {"setting": setting})
            plain = one_task(task, data, groups=groups, options={"model.fused": False, "model.precision": "fp32"})
            report.add(work, "Poly-PC base, plain torch", _our_step(plain, batch, max(3, repeats // 4)))
        large = one_task(task, data, "large")
        batch = task_of(large, task).training_batch(0, 0, range(1)).to(DEVICE)
        report.add(
            f"step, {task}, batch {len(batch.points)}",
            "Poly-PC large",
            _our_step(large, batch, max(3, repeats // 4)),
        )


def _our_step(config: Config, batch: Batch, repeats: int, rates: dict[str, float] | None = None) -> dict[str, Any]:
    """The loop's own iteration: a fresh architecture, the hooks, TGB and the optimiser."""
    runner = build_runner(config)
    loop = runner.train_loop
    runner.optim_wrapper = runner.build_optim_wrapper(runner.optim_wrapper)
    runner.param_schedulers = runner.build_param_scheduler(runner.param_schedulers)
    for point in ("before_run", "before_train", "before_train_epoch"):
        runner.call_hook(point)
    (task,) = loop.tasks

    def step() -> None:
        loop.run_iter({task: batch})

    figures: dict[str, Any] = timed_with_memory(step, repeats, warm_up=2 if rates else 1)
    if rates:
        loop._iter = 2  # The same architectures again.
        figures["profile_ms"] = profile(step, repeats)
        costs = np.mean(
            [_least_work(loop.model, task, batch, loop.architectures(step)[task]) for step in range(2, 2 + repeats)], 0
        )
        figures["arithmetic_floor_ms"] = round(costs[0] / rates["gflop_per_s"] / 1e6, 2)
        figures["memory_floor_ms"] = round(costs[1] / rates["gb_per_s"] / 1e6, 2)
    return figures


def _least_work(model: PolyPC, task: str, batch: Batch, architecture: Architecture) -> tuple[float, float]:
    """FLOPs and bytes of a step's linear maps, on distinct edges only.

    Each is multiplied three times. Each output but a pooled one is written and read in forward, and read in backward,
    and its gradient is written and read.
    """
    kernels, work = backend(batch.points.device).layers, np.zeros(2)

    def counting(kernel: Callable[..., Any], pooled: bool) -> Callable[..., Any]:
        def count(values: Tensor, affine: Tensor, weight: Tensor, rows: Any, *rest: Any) -> Any:
            outputs = int(rows.starts[-1]) * len(weight)
            work[:] += 6 * outputs * weight.shape[1], 0 if pooled else 5 * outputs * values.element_size()
            return kernel(values, affine, weight, rows, *rest)

        return count

    counters = {"dense": counting(kernels.dense, False), "pooled_dense": counting(kernels.pooled_dense, True)}
    with patch.multiple(kernels, **counters), torch.no_grad():
        model.losses(batch, task, architecture)
    return work[0], work[1]


def _peak_rates() -> dict[str, float]:
    """A large 1×1 convolution and a large copy, in the precision that training uses."""
    dtype, width = (torch.bfloat16, 4096) if ON_GPU else (torch.float32, 512)
    image = torch.ones(1, width, 128, 128, dtype=dtype, device=DEVICE).to(memory_format=torch.channels_last)
    weight = torch.ones(width, width, 1, 1, dtype=dtype, device=DEVICE)
    source, target = torch.ones(2, 2**27, device=DEVICE)
    multiply = timed(lambda: torch.conv2d(image, weight), 9)["p10_ms"]
    copy = timed(lambda: torch.mul(source, 2, out=target), 9)["p10_ms"]
    return {
        "gflop_per_s": round(2 * width * image.numel() / multiply / 1e6),
        "gb_per_s": round(2 * source.nbytes / copy / 1e6, 1),
    }
