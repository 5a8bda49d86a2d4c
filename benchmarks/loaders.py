"""One training sample on one core, from files in the page cache."""

import time
from itertools import count
from pathlib import Path

import torch
from mmdet3d.registry import DATASETS
from mmengine.config import ConfigDict
from mmengine.registry import DefaultScope

from benchmarks.measure import Report, timed
from benchmarks.recipes import densified_rooms, one_task, stock_config, task_of
from polypc_mmdet3d.tasks.task import Task
from polypc_mmdet3d.upstream.runner import quiet


def run(report: Report, data: Path, repeats: int) -> None:
    torch.set_num_threads(1)
    rooms = densified_rooms(data)
    stock = stock_config("_base_/datasets/s3dis-seg.py").train_dataloader.dataset
    stock.update(data_root=str(rooms), ann_files=stock.ann_files[:1], scene_idxs=stock.scene_idxs[:1])
    ours = task_of(one_task("seg", data, options={"model.tasks.seg.dataset.data_root": str(rooms)}), "seg")
    _compare(report, "8 samples, S3DIS rooms of 1 million points", ours, stock, repeats)

    stock = stock_config("_base_/datasets/sunrgbd-3d.py").train_dataloader.dataset.dataset
    stock.data_root = str(data / "sunrgbd")
    _compare(report, "8 samples, SUN RGB-D", task_of(one_task("det", data), "det"), stock, repeats)


def _compare(report: Report, work: str, ours: Task, stock_settings: ConfigDict, repeats: int) -> None:
    steps, items = count(), count(step=101)
    ours.training_batch(0, 0, range(1))
    start = time.perf_counter()
    ours.survey()
    once = {"indexing_once_ms": round(1e3 * (time.perf_counter() - start))}
    report.add(
        work, "Poly-PC", timed(lambda: ours.training_batch(0, next(steps), range(1)), 4 * repeats, warm_up=3) | once
    )
    with DefaultScope.overwrite_default_scope("mmdet3d"), quiet():
        stock = DATASETS.build(stock_settings)
    report.add(work, "mmdet3d", timed(lambda: [stock[next(items) % len(stock)] for _ in range(8)], repeats))
