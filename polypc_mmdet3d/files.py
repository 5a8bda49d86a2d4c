"""Writing files so that a crash never leaves half of one, and versioning what is stored."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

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
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n")


def check_version(found: int, newest: int, what: object) -> None:
    if found > newest:
        raise UserError(f"{what} has format version {found}, and this release reads up to {newest}. Upgrade Poly-PC.")
