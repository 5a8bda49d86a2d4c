"""Shapes from CLASS/{train,test}/*.npy, z up."""

from pathlib import Path
from typing import Any

import numpy as np

from polypc_mmdet3d.datasets.prepare.reading import find, read_rows, with_progress
from polypc_mmdet3d.datasets.shapes import INDEX, POINTS, VERSION, shape_strata
from polypc_mmdet3d.files import write_json


def find_shapes(folder: Path, part: str) -> list[Path]:
    return find(folder, "*", part, "*.npy")


def convert(source: Path, destination: Path) -> dict[str, str]:
    parts = {part: find_shapes(source, part) for part in ("train", "test")}
    classes = sorted({path.parts[-3] for paths in parts.values() for path in paths})
    index: dict[str, Any] = {"format_version": VERSION, "classes": classes, "train": [], "test": []}
    clouds, start = [], 0
    for part, paths in parts.items():
        for path in with_progress(paths, f"{source.name}, {part}"):
            xyz = read_rows(path, columns=(3, 6))[:, :3]
            # Centred while still float64, since a shape may lie far from the origin.
            clouds.append((xyz - np.median(xyz, axis=0)).astype(np.float32))
            name, label = path.relative_to(source).as_posix(), classes.index(path.parts[-3])
            index[part].append({"name": name, "label": label, "start": start, "stop": start + len(xyz)})
            start += len(xyz)
    np.save(destination / POINTS, np.concatenate(clouds))
    write_json(destination / INDEX, index)
    return shape_strata(index["train"])
