"""SUN RGB-D scenes in mmdet3d's prepared layout."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mmdet3d.datasets import SUNRGBDDataset
from mmdet3d.registry import DATASETS

from polypc_mmdet3d.datasets.cloud import Cloud, StoredCloud
from polypc_mmdet3d.datasets.folders import prepared_folder, read_record
from polypc_mmdet3d.datasets.splits import in_split

CLASSES: tuple[str, ...] = SUNRGBDDataset.METAINFO["classes"]


def info_file(official_split: str) -> str:
    return f"sunrgbd_infos_{official_split}.pkl"


def scene_name(info: dict[str, Any]) -> str:
    return Path(info["lidar_points"]["lidar_path"]).stem


def scene_strata(infos: Iterable[dict[str, Any]]) -> dict[str, str]:
    """Scenes with boxes sort first, so the held-out part always has one."""
    return {scene_name(info): "boxes" if info["instances"] else "empty" for info in infos}


@DATASETS.register_module()
class SUNRGBDDetection:
    """The official `val` scenes are the `test` split; `val` is held out of the official `train` scenes."""

    def __init__(self, data_root: str, split: str) -> None:
        infos = info_file("val" if split == "test" else "train")
        root = prepared_folder(data_root, infos, "points")
        self.metainfo = {"classes": CLASSES, "variant": read_record(root).get("variant")}
        stock = SUNRGBDDataset(
            str(root), infos, modality=dict(use_lidar=True), filter_empty_gt=False, serialize_data=False
        )
        names = in_split(root, scene_strata(stock.data_list), split)
        self.clouds = [_cloud(info) for info in stock.data_list if scene_name(info) in names]

    def __len__(self) -> int:
        return len(self.clouds)

    def __getitem__(self, index: int) -> Cloud:
        return self.clouds[index]


def _cloud(info: dict[str, Any]) -> Cloud:
    labels, boxes = info["ann_info"]["gt_labels_3d"], info["ann_info"]["gt_bboxes_3d"].numpy()
    known = labels >= 0  # mmdet3d gives -1 to boxes of other classes.
    return StoredCloud(Path(info["lidar_points"]["lidar_path"]), labels[known], boxes[known])
