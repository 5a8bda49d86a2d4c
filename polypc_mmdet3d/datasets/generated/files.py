"""Generated scans as a user would have them on disk, to try `predict` and `prepare` on."""

from pathlib import Path

import numpy as np

from polypc_mmdet3d.datasets.generated.furniture import FURNITURE, make_piece, sample_surface
from polypc_mmdet3d.datasets.generated.rooms import SURFACES, Room, make_room
from polypc_mmdet3d.files import atomic_path, write_json
from polypc_mmdet3d.io.boxes import describe_boxes
from polypc_mmdet3d.io.frame import Frame
from polypc_mmdet3d.io.ply import write_ply
from polypc_mmdet3d.io.scan import Scan
from polypc_mmdet3d.seeding import generator

_ITEMS = 24


def write_examples(folder: Path) -> Path:
    """Write a folder of each kind that `prepare` takes as a task, and an unlabelled room, which is returned."""
    for number in range(_ITEMS):
        random = generator("example", number)
        for label, name in enumerate(FURNITURE):
            with atomic_path(folder / "pieces" / name / f"{number:02}.xyz") as partial:
                np.savetxt(partial, sample_surface(make_piece(label, random)[0], 512, random), "%.3f")
        room = make_room(random)
        _write_room(folder / "labelled_rooms" / f"{number:02}.ply", room, labelled=True)
        _write_room(folder / "boxed_rooms" / f"{number:02}.ply", room)
        boxes = describe_boxes(room.boxes, [FURNITURE[label] for label in room.box_labels], Frame())
        write_json(folder / "boxed_rooms" / f"{number:02}.json", {"boxes": boxes})
    _write_room(folder / "room.ply", make_room(generator("unseen room"), density=15))
    return folder / "room.ply"


def _write_room(path: Path, room: Room, labelled: bool = False) -> None:
    scan = Scan(room.points[:, :3].astype(np.float64), room.points[:, 3:] / 255)
    with atomic_path(path) as partial:
        write_ply(partial, scan, *(({"label": room.point_labels}, {"label": SURFACES}) if labelled else ({}, {})))
