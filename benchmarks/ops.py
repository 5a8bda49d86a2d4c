"""Sampling and ball query, at the first stage's shapes in base and large."""

import importlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from benchmarks.measure import DEVICE, ON_GPU, Report, timed
from benchmarks.recipes import one_task, task_of
from polypc_mmdet3d import ops
from polypc_mmdet3d.models.space import Space
from polypc_mmdet3d.ops.backends import has_compiled_mmcv

_THREADS = ThreadPoolExecutor(torch.get_num_threads())


def _fpsample(library: Any, xyz: Tensor, count: int, height: int) -> object:
    return list(_THREADS.map(lambda cloud: library.bucket_fps_kdline_sampling(cloud, count, h=height), xyz.numpy()))


def _torch_fps(library: Any, xyz: Tensor, count: int) -> object:
    return library.farthest_point_sampling(xyz, xyz.new_ones(xyz.shape[:2], dtype=torch.bool), count)


def _quickfps(library: Any, xyz: Tensor, count: int, height: int) -> object:
    return library.sample(xyz, count, h=height, return_points=False)


def _settings(sample: Callable[..., object]) -> dict[str, Callable[..., object]]:
    return {f"h={height}": partial(sample, height=height) for height in (3, 5, 7)}


_SAMPLERS = (
    {"torch_fps": {"": _torch_fps}}
    if ON_GPU
    else {"fpsample": _settings(_fpsample), "torch_quickfps": _settings(_quickfps)}
)


def run(report: Report, data: Path, repeats: int) -> None:
    for task, size in ("cls", "base"), ("seg", "base"), ("seg", "large"), ("det", "base"):
        config = one_task(task, data, size)
        stage = Space.from_config(config.model.tasks[task].space).largest.stages[0]
        xyz = task_of(config, task).training_batch(0, 0, range(1)).points[..., :3].contiguous().to(DEVICE)
        shape = f"{xyz.shape[0]} × {xyz.shape[1]} → {stage.centres}"
        sample = partial(ops.furthest_point_sample, xyz, stage.centres)
        query = partial(ops.ball_query, xyz, ops.group_points(xyz, sample()), stage.radius, stage.neighbours)
        for work, op in {f"sampling, {shape}": sample, f"ball query, {shape}": query}.items():
            report.add(work, "Poly-PC", timed(op, repeats))
            if ON_GPU and has_compiled_mmcv():
                with ops.use_backend("mmcv"):
                    report.add(work, "mmcv", timed(op, repeats))
        for name, settings in _SAMPLERS.items():
            try:
                library = importlib.import_module(name)
            except ImportError:
                print(f"{name} is not installed, and is left out")
                continue
            tried = [
                timed(partial(each, library, xyz, stage.centres), repeats) | {"setting": key}
                for key, each in settings.items()
            ]
            report.add(f"sampling, {shape}", name, min(tried, key=lambda figures: figures["median_ms"]))
