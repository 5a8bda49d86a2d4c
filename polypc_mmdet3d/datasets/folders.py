"""Checking that prepared data is where a config says."""

from pathlib import Path

from polypc_mmdet3d.errors import UserError


def prepared_folder(data_root: str, *needed: str) -> Path:
    root = Path(data_root)
    fix = f"Create it with `polypc prepare SOURCE --out {root.parent}`, or set the task's 'dataset.data_root'."
    if not root.is_dir():
        raise UserError(f"The data folder '{root}' does not exist. {fix}")
    for name in needed:
        if not (root / name).exists():
            raise UserError(f"The data folder '{root}' has no '{name}'. {fix}")
    return root
