"""Whole iterations of base through `tools/train.py`, loading included, on rooms of 1 million points."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.measure import ON_GPU, Report, summary
from benchmarks.recipes import FOLDERS, GROUP_SIZES, SCRATCH, densified_rooms
from polypc_mmdet3d.engine.config import shipped_config


def run(report: Report, data: Path, repeats: int) -> None:
    groups, steps = (8, 10 * repeats) if ON_GPU else (1, 2 * repeats)
    roots = {task: data / folder for task, folder in FOLDERS.items()} | {"seg": densified_rooms(data)}
    options = [f"model.tasks.{task}.dataset.data_root={root}" for task, root in roots.items()]
    options += [f"model.tasks.{task}.batch_size={groups * size}" for task, size in GROUP_SIZES.items()]
    options += ["val_cfg=None", "val_dataloader=None", "val_evaluator=None", "default_hooks.logger.interval=1"]
    _times_of_steps(SCRATCH / "warm", [*options, "train_cfg.max_iters=1"])
    times = _times_of_steps(SCRATCH / "timed", [*options, f"train_cfg.max_iters={steps}"])
    work = f"iteration, batches {'/'.join(str(groups * size) for size in GROUP_SIZES.values())}"
    report.add(
        work, "Poly-PC base", summary(list(np.diff(times[steps // 5 :]))) | {"first_step_done_s": round(times[0], 1)}
    )


def _times_of_steps(work_dir: Path, options: list[str]) -> list[float]:
    """Seconds from the start of the process to each step's log line."""
    config = shipped_config("polypc_base.py")
    command = [
        sys.executable,
        "-u",
        config.parents[1] / "tools" / "train.py",
        config,
        "--work-dir",
        work_dir,
        "--cfg-options",
        *options,
    ]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        times = [time.perf_counter() - start for line in process.stdout if "Iter(train)" in line]
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return times
