"""What the converters share in finding and reading files."""

import fnmatch
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar
from zipfile import BadZipFile

import numpy as np
from rich.markup import escape
from rich.progress import track

from polypc_mmdet3d.errors import UserError

Item = TypeVar("Item")


def find(folder: Path, *patterns: str) -> list[Path]:
    """Match one pattern for each level below `folder`, in any letter case, passing over hidden files."""
    found = [folder]
    for pattern in patterns:
        children = (child for parent in found if parent.is_dir() for child in parent.iterdir())
        found = [child for child in children if fnmatch.fnmatchcase(child.name.lower(), pattern)]
        found = [child for child in found if not child.name.startswith(".")]
    return sorted(found)


def with_progress(items: Sequence[Item], description: str) -> Iterable[Item]:
    return track(items, escape(description))


def read_rows(path: Path, columns: Sequence[int], key: str = "", may_be_empty: bool = False) -> np.ndarray:
    """Read finite numbers, in one of the given numbers of `columns`, from an .npy file or an .npz file's `key`."""
    try:
        rows = np.asarray(np.load(path)[key] if key else np.load(path), dtype=np.float64)
    except (OSError, ValueError, KeyError, IndexError, EOFError, BadZipFile) as error:
        raise UserError(f"'{path}' cannot be read as a numpy array ({error}). Replace or remove it.") from error
    if may_be_empty and not rows.size:
        return np.zeros((0, columns[0]))
    if rows.ndim != 2 or rows.shape[1] not in columns or not len(rows):
        expected = " or ".join(f"(N, {count})" for count in columns)
        raise UserError(f"'{path}' has the shape {rows.shape}, not {expected}. Replace or remove it.")
    if not np.isfinite(rows).all():
        raise UserError(f"'{path}' holds a NaN or an infinity. Replace or remove it.")
    return rows
