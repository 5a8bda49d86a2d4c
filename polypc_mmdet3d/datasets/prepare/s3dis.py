"""S3DIS from Area_N/ROOM/Annotations/CLASS_N.txt, into mmdet3d's layout."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import mmengine
import numpy as np
from mmdet3d.datasets import S3DISDataset

from polypc_mmdet3d.datasets.prepare.finding import find
from polypc_mmdet3d.datasets.prepare.plan import Contents, Found, Item, Options, Plan
from polypc_mmdet3d.datasets.s3dis import CLASSES, TEST_AREA, info_file, instance_boxes, room_strata
from polypc_mmdet3d.errors import UserError, suggestion
from polypc_mmdet3d.files import write_array
from polypc_mmdet3d.io.reading import naming_faults
from polypc_mmdet3d.io.text import read_rows

_STOCK_BOX_CLASSES: tuple[str, ...] = S3DISDataset.METAINFO["classes"]
_STOCK_POINTS_PER_SAMPLE = 4096


def plan(folder: Path, options: Options) -> Plan | None:
    items = {}
    for annotations in find(folder, "area_[0-9]", "*", "annotations"):
        area, paths = int(annotations.parts[-3][-1]), find(annotations, "*.txt")
        name = f"Area_{area}_{annotations.parts[-2]}"
        items[name] = Item(paths, partial(_convert_room, annotations, paths, area, f"{name}.bin"))
    return Plan(folder, "s3dis", items, _finish, official_sizes=(204, 68)) if items else None


def _convert_room(annotations: Path, paths: list[Path], area: int, file: str, folder: Path) -> Found:
    if not paths:
        raise UserError(f"'{annotations}' holds no .txt file.")
    notes: list[str] = []
    objects = [_read_object(path, notes) for path in paths]
    sizes = [len(points) for points in objects]
    points = np.concatenate(objects)
    points[:, :3] -= points[:, :3].min(0)
    instances = np.repeat(np.arange(1, len(paths) + 1, dtype=np.int64), sizes)
    labels = np.repeat(np.array([_label_of(path) for path in paths], np.int64), sizes)
    for part, values in {
        "points": points.astype(np.float32),
        "instance_mask": instances,
        "semantic_mask": labels,
    }.items():
        write_array(folder / part / file, values)
    boxes = [
        {"bbox_3d": box.tolist(), "bbox_label_3d": _STOCK_BOX_CLASSES.index(CLASSES[label])}
        for box, label in zip(*instance_boxes(points[:, :3], instances, labels), strict=True)
        if CLASSES[label] in _STOCK_BOX_CLASSES
    ]
    info = {
        "lidar_points": {"num_pts_feats": 6, "lidar_path": file},
        "pts_semantic_mask_path": file,
        "pts_instance_mask_path": file,
        "instances": boxes,
    }
    return {"area": area, "info": info, "counts": np.bincount(labels, minlength=len(CLASSES)).tolist(), "notes": notes}


def _label_of(path: Path) -> int:
    name = path.stem.lower().partition("_")[0]
    if name not in (*CLASSES, "stairs"):
        raise UserError(f"The name of '{path}' starts with no S3DIS class. {suggestion(name, CLASSES)}")
    return CLASSES.index("clutter" if name == "stairs" else name)


def _read_object(path: Path, notes: list[str]) -> np.ndarray:
    """Read rows of x y z r g b. The release has a few corrupt lines; each is dropped and named."""
    dropped: list[int] = []
    with naming_faults(path):
        rows = read_rows(path, dropped.append)[0]
    finite = np.isfinite(rows).all(1)
    if rows.shape[1] != 6 or finite.sum() <= len(dropped):
        raise UserError(f"'{path}' does not hold lines of six numbers, x y z r g b.")
    notes += [f"Dropped line {', '.join(map(str, dropped))} of '{path}': not six numbers."] * bool(dropped)
    notes += [f"Dropped {(~finite).sum()} lines of '{path}': not finite."] * (not finite.all())
    return rows[finite]


def _finish(folder: Path, found: Mapping[str, Found]) -> Contents:
    categories = {name: label for label, name in enumerate(_STOCK_BOX_CLASSES)}
    metainfo = {"categories": categories, "dataset": "s3dis", "info_version": "1.1"}
    for area in {room["area"] for room in found.values()}:
        rooms = [room for room in found.values() if room["area"] == area]
        infos = [room["info"] | {"sample_idx": number} for number, room in enumerate(rooms)]
        mmengine.dump({"metainfo": metainfo, "data_list": infos}, folder / info_file(area))
        _write_sampling_info(np.array([room["counts"] for room in rooms]), folder / "seg_info", area)
    strata = room_strata(name for name, room in found.items() if room["area"] != TEST_AREA)
    return Contents(strata, len(found) - len(strata))


def _write_sampling_info(counts: np.ndarray, folder: Path, area: int) -> None:
    """Write what stock `S3DISSegDataset` trains with, from each room's count of each class."""
    folder.mkdir(exist_ok=True)
    draws = np.maximum(1, (counts.sum(1) / _STOCK_POINTS_PER_SAMPLE).round()).astype(int)
    np.save(folder / f"Area_{area}_resampled_scene_idxs.npy", np.repeat(np.arange(len(counts), dtype=np.int32), draws))
    weights = 1 / np.log(1.2 + counts.sum(0) / counts.sum())
    np.save(folder / f"Area_{area}_label_weight.npy", weights.astype(np.float32))
