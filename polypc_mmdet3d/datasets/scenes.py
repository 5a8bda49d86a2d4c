"""A user's own scans, as `polypc prepare` stores them."""

from pathlib import Path
from typing import Any

import numpy as np
from mmdet3d.registry import DATASETS

from polypc_mmdet3d.datasets.cloud import Cloud, StoredCloud, repeats_by_size
from polypc_mmdet3d.datasets.folders import prepared_folder
from polypc_mmdet3d.datasets.splits import in_split
from polypc_mmdet3d.files import read_versioned

INDEX, VERSION = "scenes.json", 1


@DATASETS.register_module()
class SceneDataset:
    """Whole scans, with a label for each point or with boxes."""

    def __init__(self, data_root: str, split: str) -> None:
        root = prepared_folder(data_root, INDEX, "points")
        index = read_versioned(root / INDEX, VERSION)
        self.metainfo, self.has_boxes = {"classes": tuple(index["classes"])}, index["kind"] == "boxes"
        scenes = index["test" if split == "test" else "train"]
        names = in_split(root, {scene["name"]: "" for scene in scenes}, split)
        self.scenes: list[dict[str, Any]] = [scene for scene in scenes if scene["name"] in names]
        self._clouds = [self._cloud(root, scene) for scene in self.scenes]

    def __len__(self) -> int:
        return len(self.scenes)

    def __getitem__(self, index: int) -> Cloud:
        return self._clouds[index]

    @property
    def repeats(self) -> np.ndarray | int:
        return 1 if self.has_boxes else repeats_by_size([scene["points"] for scene in self.scenes])

    def _cloud(self, root: Path, scene: dict[str, Any]) -> Cloud:
        points = root / "points" / scene["file"]
        if not self.has_boxes:
            return StoredCloud(points, root / "labels" / scene["file"])
        return StoredCloud(points, np.array(scene["labels"], np.int64), np.reshape(scene["boxes"], (-1, 7)))
