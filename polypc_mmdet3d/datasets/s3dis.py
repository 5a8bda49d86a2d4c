"""S3DIS rooms in mmdet3d's prepared layout, for segmentation and for detection."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from mmdet3d.datasets import S3DISSegDataset
from mmdet3d.registry import DATASETS

from polypc_mmdet3d.datasets.cloud import Cloud, StoredCloud, repeats_by_size
from polypc_mmdet3d.datasets.folders import prepared_folder
from polypc_mmdet3d.datasets.splits import in_split
from polypc_mmdet3d.errors import UserError, check_choice

CLASSES: tuple[str, ...] = S3DISSegDataset.METAINFO["classes"]
TEST_AREA = 5
_PREFIXES = dict(pts="points", pts_instance_mask="instance_mask", pts_semantic_mask="semantic_mask")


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
    """The rooms of one split, listed by mmdet3d's data set. Every area that is present, bar the test area, trains.

    With a `val_area`, that whole area is held out in place of the recorded rooms.
    """

    def __init__(self, data_root: str, split: str, test_area: int, val_area: int | None) -> None:
        root = prepared_folder(data_root, *_PREFIXES.values(), *([info_file(test_area)] if split == "test" else []))
        files = [path.name for path in sorted(root.glob(info_file("*")))]
        files = [name for name in files if (name == info_file(test_area)) == (split == "test")]
        if not files:
            raise UserError(f"The data folder '{root}' has no area to train on. Prepare one besides Area {test_area}.")
        stock = S3DISSegDataset(str(root), files, dict(classes=CLASSES), _PREFIXES, test_mode=True)
        infos = {Path(info["lidar_path"]).stem: info for info in stock.data_list}
        names = in_split(root, room_strata(infos), split)
        if val_area and split in ("train", "val"):
            names = {name for name in infos if name.startswith(f"Area_{val_area}_") == (split == "val")}
        self.infos = [info for name, info in infos.items() if name in names]
        self.rooms = [
            StoredCloud(Path(info["lidar_path"]), Path(info["pts_semantic_mask_path"])) for info in self.infos
        ]

    def __len__(self) -> int:
        return len(self.rooms)


@DATASETS.register_module()
class S3DISSegmentation(_Rooms):
    """Whole rooms with a label for each point."""

    def __init__(self, data_root: str, split: str, test_area: int = TEST_AREA, val_area: int | None = None) -> None:
        super().__init__(data_root, split, test_area, val_area)
        self.metainfo = {"classes": CLASSES}

    def __getitem__(self, index: int) -> Cloud:
        return self.rooms[index]

    @property
    def repeats(self) -> np.ndarray:
        return repeats_by_size([len(room.points) for room in self.rooms])


@DATASETS.register_module()
class S3DISDetection(_Rooms):
    """Whole rooms with an axis-aligned box round each instance of `classes`, which may be any of the thirteen."""

    def __init__(
        self,
        data_root: str,
        split: str,
        classes: Sequence[str] = ("table", "chair", "bookcase", "door"),
        test_area: int = TEST_AREA,
        val_area: int | None = None,
    ) -> None:
        for name in classes:
            check_choice(name, "dataset.classes", CLASSES)
        super().__init__(data_root, split, test_area, val_area)
        self.metainfo = {"classes": tuple(classes)}
        self._boxed: dict[int, Cloud] = {}

    def __getitem__(self, index: int) -> Cloud:
        if index not in self._boxed:
            room, info = self.rooms[index], self.infos[index]
            boxes, labels = instance_boxes(
                room.points[:, :3], np.fromfile(info["pts_instance_mask_path"], np.int64), room.labels
            )
            boxes[:, 2] -= boxes[:, 5] / 2
            wanted, classes = np.nonzero(labels[:, None] == [CLASSES.index(name) for name in self.metainfo["classes"]])
            self._boxed[index] = StoredCloud(
                Path(info["lidar_path"]), classes.copy(), np.pad(boxes[wanted], [(0, 0), (0, 1)])
            )
        return self._boxed[index]
