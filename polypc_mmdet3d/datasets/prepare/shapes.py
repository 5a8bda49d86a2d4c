"""Shapes from a folder for each class, and the prepared layout of all shapes."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from polypc_mmdet3d.datasets.prepare.finding import class_of, share_out
from polypc_mmdet3d.datasets.prepare.plan import Contents, Found, Item, Options, Plan
from polypc_mmdet3d.datasets.shapes import INDEX, POINTS, VERSION, shape_strata
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.files import write_json
from polypc_mmdet3d.io.meshes import sample_surface
from polypc_mmdet3d.seeding import generator

SURFACE_POINTS, _MOST_POINTS = 2048, 16384
MODELNET40_SIZES = (9843, 2468)


def plan(folder: Path, files: Mapping[str, Path], options: Options) -> Plan:
    strata = {name: each for name in files if (each := class_of(name))}
    if len(classes := sorted(set(strata.values()))) < 2:
        raise UserError(f"'{folder}' needs a subfolder of clouds for each of at least two classes.")
    if len({name.lower() for name in classes}) < len(classes):
        raise UserError(f"Two class folders in '{folder}' differ only in letter case. Give them one name.")
    parts = share_out(strata, options.held_out, options.seed)
    items = {name: Item([files[name]], partial(_convert, files[name], name, options)) for name in strata}
    labels = {name: (parts[name], classes.index(each)) for name, each in strata.items()}
    name = folder.resolve().name.lower()
    sizes = MODELNET40_SIZES if name == "modelnet40" else None
    is_own = name not in ("modelnet40", "scanobjectnn")
    return Plan(folder, name, items, partial(finish, classes, labels), official_sizes=sizes, is_own=is_own)


def store(folder: Path, clouds: Mapping[str, np.ndarray]) -> Found:
    """Keep z-up clouds for `finish`."""
    file = f"{uuid4().hex}.npy"
    # Centred while still float64, since a shape may lie far from the origin.
    np.save(folder.parent / file, np.concatenate([xyz - np.median(xyz, axis=0) for xyz in clouds.values()], dtype="f4"))
    return {"file": file, "sizes": {name: len(xyz) for name, xyz in clouds.items()}}


def finish(
    classes: Sequence[str], labels: Mapping[str, tuple[str, int]], folder: Path, found: Mapping[str, Found]
) -> Contents:
    """`labels` holds each shape's part and label, unless its item found them."""
    index: dict[str, Any] = {"format_version": VERSION, "classes": list(classes), "train": [], "test": []}
    total, start, held_out = sum(sum(each["sizes"].values()) for each in found.values()), 0, []
    with (folder / POINTS).open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (total, 3)})
        for each in found.values():
            file.write(np.load(folder.parent / each["file"]).astype("<f4").tobytes())
            for name, size in each["sizes"].items():
                part, label = each.get("labels", labels)[name]
                shape = {"name": name, "label": label, "start": start, "stop": start + size}
                index["test" if part == "test" else "train"].append(shape)
                held_out += [name] * (part == "val")
                start += size
    write_json(folder / INDEX, index)
    return Contents(shape_strata(index["train"]), len(index["test"]), held_out)


def _convert(path: Path, name: str, options: Options, folder: Path) -> Found:
    scan = options.read(path)
    xyz = options.frame.to_project(scan.xyz)
    if scan.faces is not None and (surface := sample_surface(xyz, scan.faces, SURFACE_POINTS)) is not None:
        xyz = surface
    if not len(xyz := xyz[np.isfinite(xyz).all(1)]):
        raise UserError(f"'{path}' has a NaN or an infinity in every point.")
    if len(xyz) > _MOST_POINTS:
        xyz = xyz[generator("shape").choice(len(xyz), _MOST_POINTS, replace=False)]
    return store(folder, {name: xyz})
