"""Whole runs, as the commands start them. Every mistake that can be found early is, before anything is written."""

from pathlib import Path

from mmdet3d.registry import MODELS
from mmengine.config import Config
from mmengine.runner import Runner

from polypc_mmdet3d.engine.architectures import choose_architectures
from polypc_mmdet3d.engine.checkpoints import check_fit, find_checkpoints, read_checkpoint
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.machine import keep_freed_memory
from polypc_mmdet3d.tasks.task import build_tasks
from polypc_mmdet3d.upstream.runner import build_runner


def train(config: Config) -> Runner:
    """Train in `config.work_dir`. With `config.resume`, go on from `config.load_from` or else the newest checkpoint."""
    saved = list(find_checkpoints(Path(config.work_dir)).values())
    if saved and not config.get("resume"):
        raise UserError(
            f"The work directory '{config.work_dir}' holds the checkpoints of an earlier run. "
            "Add --resume to go on with it, or give another --work-dir."
        )
    if saved and not config.get("load_from"):
        config.load_from = str(saved[-1])
    config.resume = bool(config.get("resume") and config.get("load_from"))
    runner = _checked_runner(config, "val")
    runner.train()
    return runner


def test(config: Config) -> dict[str, float]:
    """Score the checkpoint `config.load_from` on the test sets."""
    if not config.get("test_cfg"):
        raise UserError("The config has no 'test_cfg'. Inherit from configs/_base_/runtime.py.")
    config.resume = False
    return _checked_runner(config, "test").test()


def _checked_runner(config: Config, scored_split: str) -> Runner:
    tasks = build_tasks(config.model.get("tasks", {}))
    model = MODELS.build(config.model)
    scoring = config.get(f"{scored_split}_cfg")
    for name, task in tasks.items():
        if len(task.classes) != model.head(name).num_classes:
            raise UserError(
                f"The data of '{task.where}' has {len(task.classes)} classes, but its head has "
                f"{model.head(name).num_classes}. Set the head's 'num_classes'."
            )
        if scoring:
            task.dataset(scored_split)
    if scoring and "architectures" in scoring:
        choose_architectures(scoring["architectures"], model.spaces)
    if config.get("load_from"):
        path = Path(config.load_from)
        check_fit(read_checkpoint(path), model, tasks, path)
    keep_freed_memory()
    return build_runner(config)
