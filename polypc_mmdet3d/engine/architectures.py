"""Choosing the architecture of each task to score."""

from collections.abc import Mapping
from pathlib import Path

from polypc_mmdet3d.engine.config import read_config_file
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.models.space import Architecture, Space


def choose_architectures(choice: str, spaces: Mapping[str, Space]) -> dict[str, Architecture]:
    """`choice` is `smallest`, `largest`, or a config or JSON file with `architectures`, such as a metrics.json."""
    if choice in ("smallest", "largest"):
        return {task: getattr(space, choice) for task, space in spaces.items()}
    if not Path(choice).is_file():
        raise UserError(f"The architectures '{choice}' are not 'smallest', 'largest' or a file. Give one of these.")
    given = read_config_file(choice).get("architectures", {})
    if missing := [task for task in spaces if task not in given]:
        raise UserError(f"'{choice}' has no 'architectures.{missing[0]}'. Give an architecture for every task.")
    return {
        task: space.read_architecture(given[task], f"{choice}: architectures.{task}") for task, space in spaces.items()
    }
