"""Recognising a downloaded data set and preparing it."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from polypc_mmdet3d.datasets.prepare import s3dis, shapes, sunrgbd
from polypc_mmdet3d.datasets.splits import record_held_out
from polypc_mmdet3d.errors import UserError


class Source(NamedTuple):
    folder: Path
    name: str
    """Of the prepared folder."""
    convert: Callable[[Path, Path], dict[str, str]]
    """Writes the second folder from the first, and returns the strata of the training items."""


def find_sources(folder: Path) -> list[Source]:
    """Return the data set that `folder` is, or else those among its subfolders."""
    if not folder.is_dir():
        raise UserError(f"The folder '{folder}' does not exist. Give the folder of a downloaded data set.")
    found = _recognise(folder) or [source for child in sorted(folder.iterdir()) for source in _recognise(child)]
    if not found:
        raise UserError(
            f"'{folder}' holds no data set that can be prepared. Expected shapes (CLASS/train/*.npy), S3DIS "
            "(Area_N/ROOM/Annotations/*.txt) or VoteNet's SUN RGB-D (*_train/*_pc.npz), in it or in a subfolder."
        )
    return found


def prepare(source: Source, destination: Path, share: float, seed: int) -> tuple[int, int]:
    """Write `destination`, which appears only once whole. Returns how many items train and how many are held out."""
    partial = destination.with_name(f".partial.{destination.name}")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        strata = source.convert(source.folder, partial)
        held_out = record_held_out(partial, strata, share, seed)
        partial.rename(destination)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return len(strata) - len(held_out), len(held_out)


def _recognise(folder: Path) -> list[Source]:
    if s3dis.find_rooms(folder):
        return [Source(folder, "s3dis", s3dis.convert)]
    if sunrgbd.find_scenes(folder, "train") or sunrgbd.find_scenes(folder, "val"):
        return [Source(folder, "sunrgbd", sunrgbd.convert)]
    if shapes.find_shapes(folder, "train"):
        return [Source(folder, folder.resolve().name.lower(), shapes.convert)]
    return []
