"""S3DIS rooms in mmdet3d's prepared layout, for segmentation and for detection."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmdet3d.datasets import S3DISSegDataset
from mmdet3d.datasets.transforms import LoadAnnotations3D, LoadPointsFromFile, PointSegClassMapping
from mmdet3d.registry import DATASETS
from mmdet3d.structures import DepthInstance3DBoxes

from polypc_mmdet3d.datasets.folders import prepared_folder
from polypc_mmdet3d.datasets.splits import in_split
from polypc_mmdet3d.errors import UserError, check_choice

CLASSES: tuple[str, ...] = S3DISSegDataset.METAINFO["classes"]
TEST_AREA = 5
_PREFIXES = dict(pts="points", pts_instance_mask="instance_mask", pts_semantic_mask="semantic_mask")
_LOAD_POINTS = LoadPointsFromFile("DEPTH", load_dim=6, use_dim=6, use_color=True)


def info_file(area: int | str) -> str:
    return f"s3dis_infos_Area_{area}.pkl"


def room_strata(names: Iterable[str]) -> dict[str, str]:
    """`Area_1_office_12` is an `office`."""
    return {name: name.split("_", 2)[-1].rpartition("_")[0] for name in names}


def instance_boxes(xyz: np.ndarray, instances: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the axis-aligned box round each instance, as (T, 6) middle and size, and its label."""
    order = np.argsort(instances, kind="stable")
    starts = np.unique(instances[order], return_index=True)[1]
    low, high = np.minimum.reduceat(xyz[order], starts), np.maximum.reduceat(xyz[order], starts)
    return np.hstack([(low + high) / 2, high - low]), labels[order[starts]]


class _Rooms:
    """The rooms of one split, read by mmdet3d's data set. Every area that is present, bar the test area, trains."""

    def __init__(self, data_root: str, split: str, test_area: int, pipeline: list[Any]) -> None:
        root = prepared_folder(data_root, *_PREFIXES.values(), *([info_file(test_area)] if split == "test" else []))
        files = [path.name for path in sorted(root.glob(info_file("*")))]
        files = [name for name in files if (name == info_file(test_area)) == (split == "test")]
        if not files:
            raise UserError(f"The data folder '{root}' has no area to train on. Prepare one besides Area {test_area}.")
        self.stock = S3DISSegDataset(
            str(root), files, dict(classes=CLASSES), _PREFIXES, pipeline, test_mode=True, load_eval_anns=False
        )
        self.paths = [Path(info["lidar_path"]) for info in self.stock.data_list]
        names = in_split(root, room_strata(path.stem for path in self.paths), split)
        self.rooms = [room for room, path in enumerate(self.paths) if path.stem in names]

    def __len__(self) -> int:
        return len(self.rooms)


@DATASETS.register_module()
class S3DISSegmentation(_Rooms):
    """Whole rooms with a label for each point."""

    def __init__(self, data_root: str, split: str, test_area: int = TEST_AREA) -> None:
        labels = LoadAnnotations3D(with_bbox_3d=False, with_label_3d=False, with_seg_3d=True)
        super().__init__(data_root, split, test_area, [_LOAD_POINTS, labels, PointSegClassMapping()])
        self.metainfo = {"classes": CLASSES}
        sizes = np.array([self.paths[room].stat().st_size for room in self.rooms])
        self.repeats = np.ceil(10 * sizes / sizes.min(initial=sizes.sum())).astype(int)
        """As in mmdet3d, training draws a room in proportion to its points."""

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.stock[self.rooms[index]]


@DATASETS.register_module()
class S3DISDetection(_Rooms):
    """Whole rooms with an axis-aligned box round each instance of `classes`, which may be any of the thirteen."""

    def __init__(
        self,
        data_root: str,
        split: str,
        classes: Sequence[str] = ("table", "chair", "bookcase", "door"),
        test_area: int = TEST_AREA,
    ) -> None:
        for name in classes:
            check_choice(name, "dataset.classes", CLASSES)
        super().__init__(data_root, split, test_area, [_LOAD_POINTS])
        self.metainfo = {"classes": tuple(classes)}
        self._boxes: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def __getitem__(self, index: int) -> dict[str, Any]:
        room = self.stock[self.rooms[index]]
        if index not in self._boxes:
            masks = (np.fromfile(room[f"pts_{kind}_mask_path"], np.int64) for kind in ("instance", "semantic"))
            boxes, labels = instance_boxes(room["points"].coord.numpy(), *masks)
            wanted, classes = np.nonzero(labels[:, None] == [CLASSES.index(name) for name in self.metainfo["classes"]])
            self._boxes[index] = np.pad(boxes[wanted], [(0, 0), (0, 1)]), classes
        boxes, labels = self._boxes[index]
        return room | {"gt_bboxes_3d": DepthInstance3DBoxes(boxes, origin=(0.5, 0.5, 0.5)), "gt_labels_3d": labels}
