"""SUN RGB-D from VoteNet's *_{train,val}/NNNNNN_{pc.npz,bbox.npy}, and mmdet3d's layout of it."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import mmengine
import numpy as np

from polypc_mmdet3d.datasets.prepare.finding import find
from polypc_mmdet3d.datasets.prepare.plan import Contents, Found, Item, Options, Plan
from polypc_mmdet3d.datasets.sunrgbd import CLASSES, info_file, scene_strata
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.files import write_array
from polypc_mmdet3d.io.reading import naming_faults

OFFICIAL_SIZES = (5285, 5050)


def plan(folder: Path, options: Options) -> Plan | None:
    items = {}
    for part in ("train", "val"):
        for path in find(folder, f"*_{part}", "*_pc.npz"):
            if (name := path.name[: -len("_pc.npz")]) in items:
                raise UserError(f"'{path}' is a second scene {name}. Keep one train and one val folder.")
            boxes = path.with_name(f"{name}_bbox.npy")
            items[name] = Item([path, boxes], partial(_convert, path, boxes, name, part))
    if not items:
        return None
    version = re.search(r"_(v[12])_(train|val)$", path.parent.name)
    return Plan(folder, "sunrgbd", items, finish, version[1] if version else None, OFFICIAL_SIZES)


def store(folder: Path, name: str, part: str, points: np.ndarray, boxes: np.ndarray, camera: np.ndarray) -> Found:
    """`boxes` (T, 8) are middle, size, yaw and label. `camera` projects a point into the image."""
    write_array(folder / "points" / f"{name}.bin", points.astype(np.float32))
    info = {
        "lidar_points": {"num_pts_feats": 6, "lidar_path": f"{name}.bin"},
        "images": {"CAM0": {"img_path": f"{name}.jpg", "depth2img": camera.tolist()}},
        "instances": [{"bbox_3d": box[:7], "bbox_label_3d": int(box[7])} for box in boxes.tolist()],
    }
    return {"part": part, "info": info}


def finish(folder: Path, found: Mapping[str, Found]) -> Contents:
    categories = {name: label for label, name in enumerate(CLASSES)}
    metainfo = {"categories": categories, "dataset": "sunrgbd", "info_version": "1.1"}
    infos = {part: [each["info"] for each in found.values() if each["part"] == part] for part in ("train", "val")}
    for part, scenes in infos.items():
        mmengine.dump({"metainfo": metainfo, "data_list": scenes}, folder / info_file(part))
    return Contents(scene_strata(infos["train"]), len(infos["val"]))


def _convert(path: Path, box_file: Path, name: str, part: str, folder: Path) -> Found:
    with naming_faults(path):
        points = np.load(path)["pc"].astype(np.float64)
    with naming_faults(box_file):
        boxes = np.load(box_file).astype(np.float64)
    boxes = boxes if boxes.size else np.zeros((0, 8))
    for file, rows, width in (path, points, 6), (box_file, boxes, 8):
        if rows.shape[1:] != (width,) or not np.isfinite(rows).all() or not len(points):
            raise UserError(f"'{file}' does not hold finite numbers of the shape (N, {width}).")
    if not np.isin(boxes[:, 7], range(len(CLASSES))).all():
        raise UserError(f"'{box_file}' has a class outside 0 to {len(CLASSES) - 1}.")
    # VoteNet stores half sizes, a heading that turns the other way, and no camera, which stock SUNRGBDDataset reads.
    return store(folder, name, part, points, boxes * [1, 1, 1, 2, 2, 2, -1, 1], np.full((3, 3), np.nan))
