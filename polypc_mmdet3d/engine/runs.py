"""Whole runs, as the commands start them. Every mistake that can be found early is, before anything is written."""

from pathlib import Path

from mmdet3d.registry import MODELS
from mmengine.config import Config
from mmengine.runner import Runner

from polypc_mmdet3d.engine.architectures import choose_architectures
from polypc_mmdet3d.engine.checkpoints import adopt_description, check_fit, compare, read_checkpoint
from polypc_mmdet3d.engine.work_dirs import check_nothing_is_lost, newest_checkpoint, writing_to
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.machine import keep_freed_memory
from polypc_mmdet3d.models.polypc import PolyPC
from polypc_mmdet3d.tasks.task import Task, build_tasks
from polypc_mmdet3d.upstream.ranks import naming_lost_ranks
from polypc_mmdet3d.upstream.runner import build_runner


def train(config: Config) -> Runner:
    """Train in `config.work_dir`. With `config.resume`, go on from `config.load_from` or else the newest checkpoint."""
    work_dir = Path(config.work_dir)
    if config.get("resume") and not config.get("load_from"):
        config.load_from = str(newest_checkpoint(work_dir) or "") or None
    else:
        check_nothing_is_lost(work_dir, Path(config.load_from) if config.get("resume") else None)
    config.resume = bool(config.get("resume") and config.get("load_from"))
    model, tasks = open_model(config, for_training=True)
    for name in model.learning:
        check_data(config, model, tasks[name], tasks[name].train_split)
        if config.get("val_cfg"):
            tasks[name].dataset("val")
    for choice in config.get("architectures"), (config.get("val_cfg") or {}).get("architectures"):
        choose_architectures(choice, model)
    with writing_to(work_dir, config):
        runner = build_runner(config)
        runner.train()
    return runner


def test(config: Config) -> dict[str, float]:
    """Score the checkpoint `config.load_from` on the test sets."""
    if not config.get("test_cfg"):
        raise UserError("The config has no 'test_cfg'. Inherit from configs/_base_/runtime.py.")
    config.resume = False
    model, tasks = open_model(config)
    for name in model.learning:
        check_data(config, model, tasks[name], "test")
    choose_architectures(config.test_cfg.get("architectures") or config.get("architectures"), model)
    with naming_lost_ranks():
        return build_runner(config).test()


def open_model(config: Config, for_training: bool = False) -> tuple[PolyPC, dict[str, Task]]:
    """Build the config's model and tasks, with the weights of `config.load_from` if it has one. Reads no data."""
    keep_freed_memory()
    build_tasks(config.model.get("tasks", {}))  # Names a wrong key before the model trips over it.
    path = Path(config.load_from) if config.get("load_from") else None
    checkpoint = read_checkpoint(path) if path else None
    if checkpoint:
        # A config that mmengine dumps lists its tasks by name, but the optimiser's state follows their first order.
        entries = config.model.tasks
        config.model.tasks = {
            name: entries[name] for name in (*checkpoint["polypc"]["tasks"], *entries) if name in entries
        }
    model = MODELS.build(config.model)
    added = [name for name in model.learning if model.phases[name]]
    if checkpoint and path:
        if config.get("resume") and "optimizer" not in checkpoint:
            raise UserError(f"'{path}' holds no optimiser, so it cannot be resumed. Give an iter_N.pth file.")
        check_fit(checkpoint, model, path, added if for_training and not config.get("resume") else ())
        model.load_state_dict(checkpoint["state_dict"], strict=False)
        adopt_description(model, checkpoint)
    elif added:
        raise UserError(
            f"The task '{added[0]}' is added to a trained model. Set 'load_from' to that model's checkpoint."
        )
    return model, build_tasks(config.model.tasks)


def check_data(config: Config, model: PolyPC, task: Task, split: str) -> None:
    classes = task.classes(split)
    if len(classes) != model.head(task.name).num_classes:
        raise UserError(
            f"The data of '{task.where}' has {len(classes)} classes, but its head has "
            f"{model.head(task.name).num_classes}. Set the head's 'num_classes'."
        )
    compare(config.get("load_from"), f"the classes of {task.name}", model.classes.get(task.name, classes), classes)
