"""Shapes with one label each. mmdet3d has no layout for these, so this one is ours."""

from functools import cached_property
from typing import Any

import numpy as np
from mmdet3d.registry import DATASETS

from polypc_mmdet3d.datasets.cloud import Cloud
from polypc_mmdet3d.datasets.folders import prepared_folder, read_record
from polypc_mmdet3d.datasets.splits import in_split
from polypc_mmdet3d.files import read_versioned

INDEX, POINTS = "shapes.json", "points.npy"
VERSION = 1


@DATASETS.register_module()
class ShapeDataset:
    """Reads the shapes that `polypc prepare` stored."""

    def __init__(self, data_root: str, split: str) -> None:
        self.root = prepared_folder(data_root, INDEX, POINTS)
        index = read_versioned(self.root / INDEX, VERSION)
        self.metainfo: dict[str, Any] = {
            "classes": tuple(index["classes"]),
            "variant": read_record(self.root).get("variant"),
        }
        shapes = index["test" if split == "test" else "train"]
        names = in_split(self.root, shape_strata(shapes), split)
        self.shapes = [shape for shape in shapes if shape["name"] in names]

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, index: int) -> Cloud:
        shape = self.shapes[index]
        return Cloud(self._points[shape["start"] : shape["stop"]], np.array([shape["label"]]))

    @cached_property
    def _points(self) -> np.ndarray:
        return np.asarray(np.load(self.root / POINTS, mmap_mode="r"))


def shape_strata(shapes: list[dict[str, Any]]) -> dict[str, str]:
    return {shape["name"]: str(shape["label"]) for shape in shapes}
