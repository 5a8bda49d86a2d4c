"""Writing files so that neither a crash nor a second run spoils one, and versioning what is stored."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from polypc_mmdet3d.errors import UserError


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary name beside `path`, which becomes `path` once it is written and flushed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial.{path.name}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"'{path}' cannot be written: {error.strerror or error}") from error
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keep other processes out of `folder`. The system lets go of the lock even if this one is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock").acquire(timeout=1)
    except Timeout:
        raise UserError(f"Another run is writing to '{folder}'. Wait for it, or write elsewhere.") from None
    with held:
        yield


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, "utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, allow_nan=False) + "\n")


def write_array(path: Path, values: np.ndarray) -> None:
    """Its bare numbers, as mmdet3d stores points and labels."""
    with atomic_path(path) as partial:
        partial.write_bytes(np.ascontiguousarray(values).data)


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        check_version(content["format_version"], newest, f"'{path}'")
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"'{path}' is cut short or damaged. Remove its folder, and make that again.") from error
    return content


def check_version(found: int, newest: int, what: object) -> None:
    if found > newest:
        raise UserError(f"{what} has format version {found}, and this release reads up to {newest}. Upgrade Poly-PC.")
