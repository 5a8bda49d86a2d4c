"""S3DIS from Area_N/ROOM/Annotations/CLASS_N.txt, into mmdet3d's layout."""

import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

import mmengine
import numpy as np
from mmdet3d.datasets import S3DISDataset

from polypc_mmdet3d.datasets.prepare.reading import find, with_progress
from polypc_mmdet3d.datasets.s3dis import CLASSES, TEST_AREA, info_file, instance_boxes, room_strata
from polypc_mmdet3d.errors import UserError, suggestion

_STOCK_BOX_CLASSES: tuple[str, ...] = S3DISDataset.METAINFO["classes"]
_STOCK_POINTS_PER_SAMPLE = 4096


def find_rooms(folder: Path) -> list[Path]:
    return find(folder, "area_[0-9]", "*", "annotations")


def convert(source: Path, destination: Path) -> dict[str, str]:
    for folder in ("points", "instance_mask", "semantic_mask", "seg_info"):
        (destination / folder).mkdir()
    areas: dict[int, list[tuple[dict[str, Any], np.ndarray]]] = defaultdict(list)
    training_rooms = []
    for annotations in with_progress(find_rooms(source), "s3dis"):
        area = int(annotations.parts[-3][-1])
        name = f"Area_{area}_{annotations.parts[-2]}"
        areas[area].append(_convert_room(annotations, destination, f"{name}.bin"))
        if area != TEST_AREA:
            training_rooms.append(name)
    for area, rooms in areas.items():
        infos = [info | {"sample_idx": number} for number, (info, _) in enumerate(rooms)]
        categories = {name: label for label, name in enumerate(_STOCK_BOX_CLASSES)}
        metainfo = {"categories": categories, "dataset": "s3dis", "info_version": "1.1"}
        mmengine.dump({"metainfo": metainfo, "data_list": infos}, destination / info_file(area))
        _write_sampling_info(np.array([counts for _, counts in rooms]), destination / "seg_info", area)
    return room_strata(training_rooms)


def _convert_room(annotations: Path, destination: Path, file: str) -> tuple[dict[str, Any], np.ndarray]:
    """Write one room, and return its entry for the info file and its number of points in each class."""
    paths = find(annotations, "*.txt")
    if not paths:
        raise UserError(f"'{annotations}' holds no .txt file. Restore or remove the room.")
    objects = [_read_object(path) for path in paths]
    sizes = [len(points) for points in objects]
    points = np.concatenate(objects)
    points[:, :3] -= points[:, :3].min(0)
    instances = np.repeat(np.arange(1, len(paths) + 1, dtype=np.int64), sizes)
    labels = np.repeat(np.array([_label_of(path) for path in paths], np.int64), sizes)
    points.astype(np.float32).tofile(destination / "points" / file)
    instances.tofile(destination / "instance_mask" / file)
    labels.tofile(destination / "semantic_mask" / file)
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
    return info, np.bincount(labels, minlength=len(CLASSES))


def _label_of(path: Path) -> int:
    name = path.stem.lower().partition("_")[0]
    if name not in (*CLASSES, "stairs"):
        raise UserError(f"The name of '{path}' starts with no S3DIS class. {suggestion(name, CLASSES)}")
    return CLASSES.index("clutter" if name == "stairs" else name)


def _read_object(path: Path) -> np.ndarray:
    """Read rows of x y z r g b. The release has a few corrupt lines; each is dropped and named."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    lines = text.replace(",", " ").replace(";", " ").split("\n")
    if text.strip() and (rows := _parse(lines)) is not None:
        return rows
    parsed = {number: _parse([line]) for number, line in enumerate(lines, 1) if line.strip()}
    good = [row for row in parsed.values() if row is not None]
    bad = [str(number) for number, row in parsed.items() if row is None]
    if len(good) <= len(bad):
        raise UserError(f"'{path}' does not hold lines of six numbers, x y z r g b. Restore or remove it.")
    warnings.warn(f"Dropped line {', '.join(bad)} of '{path}': not six finite numbers.", stacklevel=1)
    return np.concatenate(good)


def _parse(lines: list[str]) -> np.ndarray | None:
    try:
        rows = np.loadtxt(lines, ndmin=2, comments=None)
    except ValueError:
        return None
    return rows if rows.shape[1] == 6 and np.isfinite(rows).all() else None


def _write_sampling_info(counts: np.ndarray, folder: Path, area: int) -> None:
    """Write what stock `S3DISSegDataset` trains with, from each room's count of each class."""
    draws = np.maximum(1, (counts.sum(1) / _STOCK_POINTS_PER_SAMPLE).round()).astype(int)
    np.save(folder / f"Area_{area}_resampled_scene_idxs.npy", np.repeat(np.arange(len(counts), dtype=np.int32), draws))
    weights = 1 / np.log(1.2 + counts.sum(0) / counts.sum())
    np.save(folder / f"Area_{area}_label_weight.npy", weights.astype(np.float32))
