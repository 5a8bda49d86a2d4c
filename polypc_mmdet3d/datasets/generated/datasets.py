"""Generated data in the form that mmdet3d's loading transforms give. An item depends on its split and index alone."""

from typing import Any

import numpy as np
from mmdet3d.registry import DATASETS
from mmdet3d.structures import DepthInstance3DBoxes
from mmdet3d.structures.points import DepthPoints

from polypc_mmdet3d.datasets.generated.furniture import FURNITURE, make_piece, sample_surface, turned
from polypc_mmdet3d.datasets.generated.rooms import SURFACES, make_room
from polypc_mmdet3d.errors import check_choice
from polypc_mmdet3d.seeding import generator


class _Generated:
    def __init__(self, split: str, train_size: int, test_size: int) -> None:
        sizes = {"train": train_size, "val": test_size, "test": test_size}
        parts = ["train", "val"] if split == "trainval" else [split]
        self.items = [(part, index) for part in parts for index in range(sizes[part])]

    def __len__(self) -> int:
        return len(self.items)


@DATASETS.register_module()
class GeneratedShapes(_Generated):
    """Single pieces of furniture, at any angle. `val` and `test` have `test_size` items each."""

    def __init__(self, split: str, train_size: int = 20000, test_size: int = 200) -> None:
        super().__init__(split, train_size, test_size)
        self.metainfo = {"classes": FURNITURE}

    def __getitem__(self, index: int) -> dict[str, Any]:
        random, label = generator("shape", *self.items[index]), index % len(FURNITURE)
        xyz = turned(sample_surface(make_piece(label, random)[0], 512, random), random.uniform(-np.pi, np.pi))
        return {"points": DepthPoints(xyz), "label": label}


@DATASETS.register_module()
class GeneratedRooms(_Generated):
    """Cluttered rooms, with `labels` for their `points` or their furniture's `boxes`."""

    def __init__(self, split: str, labels: str, train_size: int = 5000, test_size: int = 40) -> None:
        super().__init__(split, train_size, test_size)
        check_choice(labels, "dataset.labels", ("points", "boxes"))
        self.labels = labels
        self.metainfo = {"classes": SURFACES if labels == "points" else FURNITURE}

    def __getitem__(self, index: int) -> dict[str, Any]:
        room = make_room(generator("room", *self.items[index]))
        points = DepthPoints(room.points, points_dim=6, attribute_dims={"color": [3, 4, 5]})
        if self.labels == "points":
            return {"points": points, "pts_semantic_mask": room.point_labels}
        return {"points": points, "gt_bboxes_3d": DepthInstance3DBoxes(room.boxes), "gt_labels_3d": room.box_labels}
