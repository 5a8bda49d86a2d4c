"""SUN RGB-D from its depth images and MATLAB tables, as downloaded."""

from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from scipy.io import loadmat

from polypc_mmdet3d.datasets.prepare import sunrgbd
from polypc_mmdet3d.datasets.prepare.finding import find
from polypc_mmdet3d.datasets.prepare.plan import Found, Item, Options, Plan
from polypc_mmdet3d.datasets.sunrgbd import CLASSES
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.io.reading import naming_faults
from polypc_mmdet3d.seeding import generator

_VARIANTS = ("v2", "v2-complete", "v1")
_POINTS, _FURTHEST = 50_000, 8.0
_TO_CAMERA = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


class View(NamedTuple):
    depth: Path
    image: Path
    intrinsics: np.ndarray
    tilt: np.ndarray


def plan(folder: Path, options: Options) -> Plan | None:
    frames = find(folder, "sunrgbd")
    if not frames or not (find(folder, "sunrgbdtoolbox") or find(folder, "*.mat")):
        return None
    variant = options.variant_among(_VARIANTS)
    table, rows = _read(folder, "SUNRGBDMeta.mat" if variant == "v1" else "SUNRGBDMeta3DBB_v2.mat")
    flat = _listed(_read(folder, "SUNRGBDMeta2DBB_v2.mat")[1].get("SUNRGBDMeta2DBB")) if variant == "v2" else None
    split_file, split = _read(folder, "allsplit.mat")
    with naming_faults(split_file):
        parts = {
            _within(path): part
            for part, key in (("train", "alltrain"), ("val", "alltest"))
            for path in _listed(split[key])
        }
    items = {}
    with naming_faults(table):
        for number, row in enumerate(_listed(rows["SUNRGBDMeta"])):
            objects = _listed(row["groundtruth3DBB"])
            objects = objects if flat is None else _paired(objects, _listed(flat[number]["groundtruth2DBB"]))
            depth, image = _within(row["depthpath"]), _within(row["rgbpath"])
            view, name = View(frames[0] / depth, frames[0] / image, row["K"], row["Rtilt"]), f"{number + 1:06}"
            convert = partial(_convert, view, name, parts.get(depth.parents[1]), _boxes(objects))
            items[name] = Item([view.depth, view.image, table], convert)
    return Plan(folder, "sunrgbd", items, sunrgbd.finish, variant, sunrgbd.OFFICIAL_SIZES)


def read_points(view: View) -> np.ndarray:
    """Return (N, 6) for the pixels that have a depth: xyz, z up and in metres, and colour from 0 to 1."""
    with naming_faults(view.depth), Image.open(view.depth) as file:
        stored = np.asarray(file).astype(np.uint16)
    with naming_faults(view.image), Image.open(view.image) as file:
        colours = np.asarray(file.convert("RGB"))
    if stored.shape != colours.shape[:2] or not stored.any():
        raise UserError(f"'{view.depth}' holds no depth for the pixels of '{view.image}'.")
    rows, columns = np.nonzero(stored)
    depth = np.minimum(((stored >> 3) | (stored << 13))[rows, columns] / 1000, _FURTHEST)
    (fx, _, cx), (_, fy, cy) = view.intrinsics[:2].astype(np.float64)
    right, down = (columns + 1 - cx) * depth / fx, (rows + 1 - cy) * depth / fy  # MATLAB counts pixels from 1.
    return np.hstack([np.einsum("ij,jn->ni", view.tilt, [right, depth, -down]), colours[rows, columns] / 255])


def _convert(view: View, name: str, part: str | None, boxes: np.ndarray, folder: Path) -> Found:
    if part is None:
        raise UserError(f"The frame of '{view.depth}' is in neither part of allsplit.mat.")
    points = read_points(view)
    drawn = np.resize(generator("sunrgbd", name).choice(len(points), min(len(points), _POINTS), replace=False), _POINTS)
    return sunrgbd.store(folder, name, part, points[drawn], boxes, view.intrinsics @ _TO_CAMERA @ view.tilt.T)


def _read(folder: Path, name: str) -> tuple[Path, dict[str, Any]]:
    if not (paths := find(folder, name.lower()) + find(folder, "sunrgbdtoolbox", "*", name.lower())):
        raise UserError(f"'{folder}' has no '{name}', beside the SUNRGBD folder or in SUNRGBDtoolbox. Download it.")
    with naming_faults(paths[0]):
        return paths[0], loadmat(paths[0], simplify_cells=True)


def _listed(cells: Any) -> list[Any]:
    """scipy gives a list of one as its element."""
    return [cells] if isinstance(cells, dict | str) else list(() if cells is None else cells)


def _within(stored: str) -> PurePosixPath:
    """The tables hold paths on the authors' machine."""
    return PurePosixPath(stored.rpartition("SUNRGBD/")[2].lstrip("/"))


def _paired(objects: list[Any], flat: list[Any]) -> list[Any]:
    """mmdet3d's script stops at the first box whose 2D partner is missing or of another class."""
    for count, each in enumerate(objects):
        if (
            count == len(flat)
            or str(flat[count]["classname"]) != str(each["classname"])
            or np.size(flat[count]["gtBb2D"]) < 4
        ):
            return objects[:count]
    return objects


def _boxes(objects: list[Any]) -> np.ndarray:
    rows = [
        [
            *each["centroid"],
            *2 * abs(each["coeffs"][[1, 0, 2]]),
            np.arctan2(*each["orientation"][1::-1]),
            CLASSES.index(name),
        ]
        for each in objects
        if (name := str(each["classname"])) in CLASSES
    ]
    return np.array(rows, np.float64).reshape(-1, 8)
