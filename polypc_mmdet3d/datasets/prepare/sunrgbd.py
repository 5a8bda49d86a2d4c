"""SUN RGB-D from VoteNet's *_{train,val}/NNNNNN_{pc.npz,bbox.npy}, into mmdet3d's layout."""

from pathlib import Path
from typing import Any

import mmengine
import numpy as np

from polypc_mmdet3d.datasets.prepare.reading import find, read_rows, with_progress
from polypc_mmdet3d.datasets.sunrgbd import CLASSES, info_file, scene_strata
from polypc_mmdet3d.errors import UserError


def find_scenes(folder: Path, part: str) -> list[Path]:
    return find(folder, f"*_{part}", "*_pc.npz")


def convert(source: Path, destination: Path) -> dict[str, str]:
    (destination / "points").mkdir()
    categories = {name: label for label, name in enumerate(CLASSES)}
    infos = {}
    for part in ("train", "val"):
        scenes = with_progress(find_scenes(source, part), f"sunrgbd, {part}")
        infos[part] = [_convert_scene(path, destination) for path in scenes]
        metainfo = {"categories": categories, "dataset": "sunrgbd", "info_version": "1.1"}
        mmengine.dump({"metainfo": metainfo, "data_list": infos[part]}, destination / info_file(part))
    return scene_strata(infos["train"])


def _convert_scene(path: Path, destination: Path) -> dict[str, Any]:
    name = path.name[: -len("_pc.npz")]
    points = destination / "points" / f"{name}.bin"
    if points.exists():
        raise UserError(f"'{path}' is a second scene {name}. Keep one train and one val folder, of one label version.")
    read_rows(path, columns=(6,), key="pc").astype(np.float32).tofile(points)

    box_file = path.with_name(f"{name}_bbox.npy")
    boxes = read_rows(box_file, columns=(8,), may_be_empty=True)
    if not np.isin(boxes[:, 7], range(len(CLASSES))).all():
        raise UserError(f"'{box_file}' has a class outside 0 to {len(CLASSES) - 1}. Replace or remove the scene.")
    # VoteNet stores half sizes, and a heading that turns the other way.
    instances = [
        {"bbox_3d": (box[:7] * [1, 1, 1, 2, 2, 2, -1]).tolist(), "bbox_label_3d": int(box[7])} for box in boxes
    ]
    # Stock SUNRGBDDataset reads a camera even when nothing uses it. VoteNet's files have none.
    camera = {"img_path": f"{name}.jpg", "depth2img": np.full((3, 3), np.nan).tolist()}
    return {
        "lidar_points": {"num_pts_feats": 6, "lidar_path": points.name},
        "images": {"CAM0": camera},
        "instances": instances,
    }
