"""Prepared folders: checking that one is where a config says, and the record of how it was made."""

from pathlib import Path
from typing import Any

from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.files import read_versioned, write_json

_RECORD, _VERSION = "prepared.json", 1


def prepared_folder(data_root: str, *needed: str) -> Path:
    root = Path(data_root)
    fix = f"Create it with `polypc prepare SOURCE --out {root.parent}`, or set the task's 'dataset.data_root'."
    if not root.is_dir():
        raise UserError(f"The data folder '{root}' does not exist. {fix}")
    for name in needed:
        if not (root / name).exists():
            raise UserError(f"The data folder '{root}' has no '{name}'. {fix}")
    return root


def read_record(root: Path) -> dict[str, Any]:
    """Empty for a folder that other tools prepared."""
    return read_versioned(root / _RECORD, _VERSION) if (root / _RECORD).exists() else {}


def write_record(root: Path, record: dict[str, Any]) -> None:
    write_json(root / _RECORD, {"format_version": _VERSION, **record})
