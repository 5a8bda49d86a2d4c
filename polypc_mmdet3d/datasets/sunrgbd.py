"""SUN RGB-D scenes in mmdet3d's prepared layout."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mmdet3d.datasets import SUNRGBDDataset
from mmdet3d.datasets.transforms import LoadAnnotations3D, LoadPointsFromFile
from mmdet3d.registry import DATASETS

from polypc_mmdet3d.datasets.folders import prepared_folder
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
        self.metainfo = {"classes": CLASSES}
        self.stock = SUNRGBDDataset(
            str(root),
            infos,
            pipeline=[LoadPointsFromFile("DEPTH"), LoadAnnotations3D()],
            modality=dict(use_camera=False, use_lidar=True),
            filter_empty_gt=False,
            serialize_data=False,
        )
        names = in_split(root, scene_strata(self.stock.data_list), split)
        self.scenes = [scene for scene, info in enumerate(self.stock.data_list) if scene_name(info) in names]

    def __len__(self) -> int:
        return len(self.scenes)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.stock[self.scenes[index]]
