"""Generated data sets. An item depends on its split and index alone."""

import numpy as np
from mmdet3d.registry import DATASETS

from polypc_mmdet3d.datasets.cloud import Cloud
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

    def __getitem__(self, index: int) -> Cloud:
        random, label = generator("shape", *self.items[index]), index % len(FURNITURE)
        xyz = turned(sample_surface(make_piece(label, random)[0], 512, random), random.uniform(-np.pi, np.pi))
        return Cloud(xyz, np.array([label]))


@DATASETS.register_module()
class GeneratedRooms(_Generated):
    """Cluttered rooms, with `labels` for their `points` or their furniture's `boxes`."""

    def __init__(self, split: str, labels: str, train_size: int = 800, test_size: int = 40) -> None:
        super().__init__(split, train_size, test_size)
        check_choice(labels, "dataset.labels", ("points", "boxes"))
        self.labels = labels
        self.metainfo = {"classes": SURFACES if labels == "points" else FURNITURE}
        self._made: dict[int, Cloud] = {}

    def __getitem__(self, index: int) -> Cloud:
        if index not in self._made:
            room = make_room(generator("room", *self.items[index]))
            truth = (room.point_labels,) if self.labels == "points" else (room.box_labels, room.boxes)
            self._made[index] = Cloud(room.points, *truth)
        return self._made[index]
