"""Checkpoints: they hold plain data only, and are checked against the model that loads them."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import torch

from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.files import check_version
from polypc_mmdet3d.models.entangled import task_key
from polypc_mmdet3d.models.polypc import PolyPC
from polypc_mmdet3d.models.space import Space

VERSION = 1


class DamagedCheckpoint(UserError):
    """One that cannot be read at all."""


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Load without running any code that the file holds."""
    if not path.is_file():
        raise UserError(f"The checkpoint '{path}' does not exist. Give an iter_N.pth file that training wrote.")
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except Exception as error:  # The zip reader and the unpickler fail with many types.
        raise DamagedCheckpoint(f"'{path}' is cut short, damaged or not a Poly-PC checkpoint. Give another.") from error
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
