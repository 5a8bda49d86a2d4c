"""One way in for every format."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.io.arrays import Names, from_array, read_bin, read_npy
from polypc_mmdet3d.io.las import read_las
from polypc_mmdet3d.io.meshes import read_mesh
from polypc_mmdet3d.io.pcd import read_pcd
from polypc_mmdet3d.io.ply import read_ply
from polypc_mmdet3d.io.scan import Scan, Table, Unreadable, to_scan
from polypc_mmdet3d.io.text import read_text

_READERS: dict[str, Callable[[Path, Names], Table]] = {
    **{".ply": read_ply, ".pcd": read_pcd, ".las": read_las, ".laz": read_las, ".npy": read_npy, ".bin": read_bin},
    **dict.fromkeys([".xyz", ".pts", ".txt", ".csv", ".tsv", ".asc"], read_text),
    **dict.fromkeys([".off", ".obj", ".stl"], read_mesh),
}
SUFFIXES = tuple(_READERS)
_SIGNATURES = {
    **{b"ply\n": ".ply", b"ply\r": ".ply", b"# .PCD": ".pcd", b"LASF": ".las", b"\x93NUMPY": ".npy", b"OFF\n": ".off"},
    **{b"PK\3\4": ".zip", b"\x1f\x8b\x08": ".gz", b"\x89PNG": ".png", b"%PDF": ".pdf", b"\x89HDF": ".h5"},
}


def read_cloud(source: Any, colour_range: float | None = None, columns: str | Names = None) -> Scan:
    """Read a file, or an array with a point in each row.

    `colour_range` is the value of full brightness. `columns` names those of an array, .npy, .bin or text file, as in
    `x,y,z,intensity,r,g,b`. Both are worked out if not given, and the scan's `notes` say how.
    """
    if isinstance(source, Scan):
        return source
    if colour_range is not None and not colour_range > 0:
        raise UserError(f"--colour-range must be positive, but is {colour_range}.")
    names = columns.replace(",", " ").split() if isinstance(columns, str) else columns
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    with naming_faults(source), np.errstate(all="ignore"):
        return to_scan(_read_file(path, names) if path else from_array(np.asarray(source), names), colour_range)


@contextmanager
def naming_faults(source: Any) -> Iterator[None]:
    """Turn whatever reading a file or an array raises into an error that names it."""
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    try:
        yield
    except Unreadable as error:
        raise UserError(f"{name_of(source)} {error}") from None
    except OSError as error:
        raise UserError(f"{name_of(source)} cannot be read: {error.strerror or error}.") from error
    except BaseException as error:  # The formats' libraries report damage through many types.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":  # That one is Rust's.
            raise
        what = f"cut short, damaged or no {path.suffix} file" if path else "no table of numbers"
        raise UserError(f"{name_of(source)} is {what} ({' '.join(str(error).split())[:160]}).") from error


def name_of(source: Any) -> str:
    return f"'{source}'" if isinstance(source, str | os.PathLike) else "The cloud"


def find_clouds(folder: str | os.PathLike[str]) -> list[Path]:
    """List the files at any depth that have a known suffix, passing over hidden ones."""
    return sorted(
        path
        for path in Path(folder).rglob("*")
        if path.suffix.lower() in _READERS
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
        and not path.is_dir()
    )


def _read_file(path: Path, names: Names) -> Table:
    if not path.is_file():
        raise Unreadable("is a folder. Go through `io.find_clouds` of it." if path.is_dir() else "is no existing file.")
    if (reader := _READERS.get(path.suffix.lower())) is None:
        raise Unreadable(f"has a suffix that is not known. Give one of {', '.join(SUFFIXES)}.")
    with path.open("rb") as file:
        start = file.read(16)
    if not start:
        raise Unreadable("is empty.")
    actual = next((suffix for signature, suffix in _SIGNATURES.items() if start.startswith(signature)), None)
    if actual and _READERS.get(actual) is not reader:
        raise Unreadable(f"is really a {actual} file. " + ("Rename it." if actual in _READERS else "Convert it."))
    if reader is read_npy and not actual:
        raise Unreadable("is not a file that numpy.save wrote.")
    return reader(path, names)
