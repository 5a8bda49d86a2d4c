"""Checkpoints: written atomically, holding plain data only, and checked against the model that loads them."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import torch
from mmdet3d.registry import HOOKS
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner

from polypc_mmdet3d.engine.ranks import unwrap
from polypc_mmdet3d.errors import UserError, check_count
from polypc_mmdet3d.files import atomic_path, check_version
from polypc_mmdet3d.models.entangled import task_key
from polypc_mmdet3d.models.polypc import PolyPC
from polypc_mmdet3d.models.space import Space
from polypc_mmdet3d.upstream.runner import make_checkpoint_plain, never_run_stored_config, quiet

VERSION = 1


def find_checkpoints(work_dir: Path) -> dict[int, Path]:
    """By step, oldest first."""
    matches = (re.fullmatch(r"iter_(\d+)\.pth", path.name) for path in work_dir.glob("iter_*.pth"))
    return dict(sorted((int(match[1]), work_dir / match[0]) for match in matches if match))


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Load without running any code that the file holds."""
    if not path.is_file():
        raise UserError(f"The checkpoint '{path}' does not exist. Give an iter_N.pth file that training wrote.")
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except Exception as error:  # The zip reader and the unpickler fail with many types.
        raise UserError(f"'{path}' is cut short, damaged or not a Poly-PC checkpoint. Give another one.") from error
    if not isinstance(checkpoint, dict) or "polypc" not in checkpoint:
        raise UserError(f"'{path}' is not a Poly-PC checkpoint. Give an iter_N.pth file that training wrote.")
    check_version(checkpoint["polypc"]["format_version"], VERSION, f"'{path}'")
    return checkpoint


def describe(model: PolyPC) -> dict[str, Any]:
    """The `polypc` entry of a checkpoint."""
    tasks = {
        task: {
            "space": space.to_dict(),
            "phase": model.phases[task],
            "classes": list(model.classes[task]),
            "calibrated": model.calibrated[task].to_dict() if task in model.calibrated else None,
            "searched": task in model.searched,
        }
        for task, space in model.spaces.items()
    }
    return {"format_version": VERSION, "tasks": tasks}


def adopt_description(model: PolyPC, checkpoint: Mapping[str, Any]) -> None:
    """Do the reverse, for a model that loads the checkpoint's weights."""
    for task, stored in checkpoint["polypc"]["tasks"].items():
        model.classes[task] = tuple(stored["classes"])
        if stored["calibrated"]:
            model.calibrated[task] = model.spaces[task].read_architecture(stored["calibrated"], task)
        if stored["searched"]:
            model.searched.add(task)


def compare(path: Path, what: str, stored: Any, wanted: Any) -> None:
    if stored != wanted:
        raise UserError(
            f"The checkpoint '{path}' does not fit the config: it has {stored} for {what}, and the config has "
            f"{wanted}. Use the config that it was trained with, which lies in its work directory."
        )


def check_fit(checkpoint: Mapping[str, Any], model: PolyPC, path: Path, new_tasks: Collection[str] = ()) -> None:
    """Refuse a checkpoint of other tasks, spaces or heads, naming the first difference. It may lack `new_tasks`."""
    stored_tasks = checkpoint["polypc"]["tasks"]
    absent = set(new_tasks) - set(stored_tasks)
    if extra := sorted(set(model.spaces) - set(stored_tasks) - absent):
        raise UserError(
            f"The checkpoint '{path}' has no task '{extra[0]}'. To add a task, give it a 'phase' above the others' and "
            "train with this checkpoint as 'load_from'."
        )
    compare(path, "its tasks", sorted(stored_tasks), sorted(set(model.spaces) - absent))
    for name, stored in stored_tasks.items():
        ours, theirs = model.spaces[name].settings(), Space.from_config(stored["space"]).settings()
        for setting in ours | theirs:
            compare(path, f"'{setting}' in the search space of {name}", theirs.get(setting), ours.get(setting))
        compare(path, f"the phase of {name}", stored["phase"], model.phases[name])
    stored_shapes, shapes = (
        {
            key: tuple(value.shape)
            for key, value in state.items()
            if not set(map(task_key, absent)) & set(key.split("."))
        }
        for state in (checkpoint["state_dict"], model.state_dict())
    )
    for key in shapes | stored_shapes:
        compare(path, f"the shape of '{key}'", stored_shapes.get(key), shapes.get(key))


@HOOKS.register_module()
class AtomicCheckpointHook(Hook):
    """Saves `iter_N.pth` every `interval` steps and at the end, and keeps the newest `max_keep_ckpts`, or all for -1.

    mmengine's own hook deletes before it writes and writes in place, so a full disk can leave it no checkpoint.
    """

    priority = "VERY_LOW"

    def __init__(self, interval: int = 1000, max_keep_ckpts: int = 3) -> None:
        check_count(interval, "default_hooks.checkpoint.interval")
        check_count(max_keep_ckpts, "default_hooks.checkpoint.max_keep_ckpts", least=-1)
        self.interval, self.max_keep_ckpts = interval, max_keep_ckpts

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        last = self.is_last_train_iter(runner) or runner.train_loop.stop_training
        if last or self.every_n_train_iters(runner, self.interval):
            self._save(runner, runner.iter + 1)

    def after_train(self, runner: Runner) -> None:
        """Save once more with the last validation's statistics, so that export and later tasks need no data."""
        model = unwrap(runner.model)
        if model.calibrated.keys() >= set(model.learning):
            self._save(runner, runner.iter)

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        make_checkpoint_plain(checkpoint)
        checkpoint["polypc"] = describe(unwrap(runner.model))

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        never_run_stored_config(checkpoint)
        model = unwrap(runner.model)
        adopt_description(model, checkpoint)
        checkpoint["state_dict"] = dict(model.state_dict()) | checkpoint["state_dict"]  # A new task keeps its own.

    @master_only
    def _save(self, runner: Runner, step: int) -> None:
        work_dir = Path(runner.work_dir)
        path = work_dir / f"iter_{step}.pth"
        with atomic_path(path) as partial, quiet(runner.logger):
            runner.save_checkpoint(
                str(work_dir), partial.name, save_param_scheduler=False, meta={"iter": step}, by_epoch=False
            )
        with atomic_path(work_dir / "last_checkpoint") as partial:
            partial.write_text(str(path))
        runner.logger.info(f"Saved {path}")
        if self.max_keep_ckpts > 0:
            so_far = [earlier for number, earlier in find_checkpoints(work_dir).items() if number <= step]
            for old in so_far[: -self.max_keep_ckpts]:
                old.unlink()
