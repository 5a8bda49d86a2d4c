"""Choosing the architecture of each task to score."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polypc_mmdet3d.engine.config import read_config_file
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.io.reading import naming_faults
from polypc_mmdet3d.models.polypc import PolyPC
from polypc_mmdet3d.models.space import Architecture, Space

Choice = str | Mapping[str, Any]
"""`smallest`, `largest`, architectures by task, or a config or JSON file with them under `architectures`."""


def read_architectures(
    choice: Choice, spaces: Mapping[str, Space], source: str = "the config"
) -> dict[str, Architecture]:
    if choice in ("smallest", "largest"):
        return {task: getattr(space, str(choice)) for task, space in spaces.items()}
    if isinstance(choice, str):
        if not Path(choice).is_file():
            raise UserError(f"The architectures '{choice}' are not 'smallest', 'largest' or a file. Give one of these.")
        with naming_faults(choice):  # mmengine would import what a JSON file names, and it is only data.
            stored = json.loads(Path(choice).read_bytes()) if choice.lower().endswith(".json") else None
        found = (read_config_file(choice) if stored is None else stored).get("architectures", {})
        return read_architectures(dict(found), spaces, f"'{choice}'")
    if missing := [task for task in spaces if task not in choice]:
        raise UserError(f"There is no 'architectures.{missing[0]}' in {source}. Give an architecture for every task.")
    return {task: space.read_architecture(choice[task], f"architectures.{task}") for task, space in spaces.items()}


def choose_architectures(choice: Choice | None, model: PolyPC) -> dict[str, Architecture]:
    """Without a `choice`, a task gets its searched architecture, or else its smallest.

    A frozen task keeps the one that it was calibrated for, since its data may be gone.
    """
    kept = {
        task: architecture
        for task, architecture in model.calibrated.items()
        if task not in model.learning or (task in model.searched and not choice)
    }
    free = read_architectures(
        choice or "smallest", {task: space for task, space in model.spaces.items() if task not in kept}
    )
    return {task: (kept | free)[task] for task in model.spaces}
