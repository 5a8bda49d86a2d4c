"""Writing the config of a user's own task, fitted to its prepared data."""

import re
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.config import Config

from polypc_mmdet3d.datasets import scenes
from polypc_mmdet3d.datasets.shapes import ShapeDataset
from polypc_mmdet3d.engine.config import load_config, recipe_of, shipped_config
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.files import write_text
from polypc_mmdet3d.models.polypc import active_tasks
from polypc_mmdet3d.tasks.kind import MAX_HEIGHT
from polypc_mmdet3d.upstream.runner import config_text

Entry = dict[str, Any]
_BASE = "base.py"
_ANY_TURN, _COLOUR_DROP = 3.141593, 0.2
_INDOOR_OBJECTS = (0.3, 2.5)
"""Mean lengths, in metres, that the shipped detectors' radii suit."""


def task_name(folder: str) -> str:
    return re.sub(r"[^\w-]", "_", folder)


def write_task_config(folder: Path, trained: Config | None) -> Path:
    """Write `FOLDER.py`, which adds the task to `trained`, whose `load_from` is set, or else trains it alone.

    The task takes after the model's first of the same kind, or after tiny's. What it inherits is copied into `folder`.
    """
    tiny, path = load_config(shipped_config("polypc_tiny.py")), folder.with_name(f"{folder.name}.py")
    base = recipe_of(trained or tiny)
    older = active_tasks(base["model"]["tasks"])
    entry = _entry(folder.resolve(), [*older.values(), *tiny.to_dict()["model"]["tasks"].values()])
    own: dict[str, Any] = {"model": {"tasks": {task_name(folder.name): entry}}}
    own["train_cfg"] = {"max_iters": base["train_cfg"]["max_iters"]}
    if trained:
        entry["phase"] = 1 + max(each.get("phase", 0) for each in older.values())
        own["load_from"] = str(Path(trained.load_from).resolve())
    base.pop("architectures", None)
    base["model"]["tasks"] = older if trained else {}
    for limit in ("limits", "total_params"):
        base.get("search_cfg", {}).pop(limit, None)
    text = config_text({"_base_": [f"{folder.name}/{_BASE}"]} | own)
    if path.exists() and path.read_text("utf-8") != text:
        raise UserError(f"'{path}' exists, and is left as it is. Remove it to have the task's config written again.")
    write_text(folder / _BASE, config_text(base))
    write_text(path, text)
    return path


def _entry(folder: Path, models: list[Entry]) -> Entry:
    data = (scenes.SceneDataset if (folder / scenes.INDEX).exists() else ShapeDataset)(str(folder), "trainval")
    kind = "Classification" if isinstance(data, ShapeDataset) else "Detection" if data.has_boxes else "Segmentation"
    entry = deepcopy(next(each for each in models if each["kind"]["type"] == kind))
    entry = {key: value for key, value in entry.items() if key not in ("phase", "train_split")}
    entry["dataset"] = dict(type=type(data).__name__, data_root=str(folder))
    entry["augment"] = [
        dict(type="RandomPose", flip=0.5 * (kind != "Classification"), rotation=_ANY_TURN, scale=(0.9, 1.1))
    ]
    if kind != "Detection":
        entry["head"]["num_classes"] = len(data.metainfo["classes"])
    if isinstance(data, scenes.SceneDataset):
        extents = np.array([scene["extent"] for scene in data.scenes])
        entry["kind"]["max_height"] = max(MAX_HEIGHT, round(3 * float(extents[:, 2].max())))
        scale = (_fit_detection if data.has_boxes else _fit_segmentation)(entry, data, extents)
        for stage in entry["space"]["stages"]:
            stage["radius"] = _scaled(stage["radius"], scale)
    return entry


def _fit_segmentation(entry: Entry, data: scenes.SceneDataset, extents: np.ndarray) -> float:
    """Widen the blocks of sparse scans, such as those from the air, until they hold enough points. Returns by what."""
    kind, counts = entry["kind"], np.array([scene["points"] for scene in data.scenes])
    filled = np.median(np.sqrt(kind["num_points"] * extents[:, 0] * extents[:, 1] / counts))
    scale = max(1, round(float(filled) / kind.setdefault("block_size", 1.4)))
    has_colour = any(scene["has_colour"] for scene in data.scenes)
    kind["block_size"] = _scaled(kind["block_size"], scale)
    kind.update(stride=kind["block_size"] / 2, ignore_index=-1, least_points=kind["num_points"] // 8)
    kind["colour_drop"] = _COLOUR_DROP if has_colour else 1.0
    return scale


def _fit_detection(entry: Entry, data: scenes.SceneDataset, extents: np.ndarray) -> float:
    """Set the classes' mean sizes, and scale the head to objects unlike furniture. Returns by what."""
    boxes = np.concatenate([np.reshape(scene["boxes"], (-1, 7)) for scene in data.scenes])
    if not len(boxes):
        raise UserError("No scan of the training set has a box. Move some that have into it.")
    labels, head = np.concatenate([scene["labels"] for scene in data.scenes]), entry["head"]["vote_head"]
    classes = range(len(data.metainfo["classes"]))
    sizes = np.array([(boxes[labels == label] if label in labels else boxes)[:, 3:6].mean(0) for label in classes])
    length = float(np.median(sizes[:, :2].max(1)))
    scale = 1 if _INDOOR_OBJECTS[0] <= length <= _INDOOR_OBJECTS[1] else length
    head["num_classes"] = len(sizes)
    head["bbox_coder"].update(num_sizes=len(sizes), mean_sizes=[_scaled(each, 1) for each in sizes.tolist()])
    for part, key in (
        ("vote_aggregation_cfg", "radius"),
        ("train_cfg", "pos_distance_thr"),
        ("train_cfg", "neg_distance_thr"),
    ):
        head[part][key] = _scaled(head[part][key], scale)
    entry["kind"]["tile_size"] = _scaled(float(extents[:, :2].max()), 1.2)
    if not boxes[:, 6].any():  # Boxes that follow the axes say nothing of where an object faces.
        entry["augment"] = [dict(type="RandomQuarterTurn"), dict(type="RandomPose", scale=(0.9, 1.1))]
    return scale


def _scaled(lengths: Any, scale: float) -> Any:
    if isinstance(lengths, list | tuple):
        return [_scaled(length, scale) for length in lengths]
    return float(f"{lengths * scale:.3g}")
