"""What several test files need."""

import os
import socket
from pathlib import Path

import numpy as np
import pytest
import torch
from mmdet3d.registry import MODELS

from polypc_mmdet3d.datasets.generated.rooms import SURFACES, make_room
from polypc_mmdet3d.engine.config import load_config
from polypc_mmdet3d.tasks.task import build_tasks

ROOT = Path(__file__).parents[1]
SMALL = ROOT / "tests" / "small_config.py"
NO_VALIDATION = {"val_cfg": None, "val_dataloader": None, "val_evaluator": None}
slow = pytest.mark.skipif("POLYPC_SLOW" not in os.environ, reason="set POLYPC_SLOW to run this")


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return str(free.getsockname()[1])


def small_config(work_dir=None, options=None):
    return load_config(SMALL, {"work_dir": str(work_dir), **(options or {})})


def small_model(options=None):
    """With every norm's scale random, so that no block is the identity."""
    config = small_config(options=options)
    torch.manual_seed(0)
    model = MODELS.build(config.model)
    for name, parameter in model.named_parameters():
        if ".norms." in name or name.endswith("conv.bias"):
            parameter.data.uniform_(0.3, 1)
    return model, build_tasks(config.model.tasks)


def outside_path(variable):
    if variable not in os.environ:
        pytest.skip(f"set {variable} to run this")
    return Path(os.environ[variable])


def random_boxes(count, random, spread=1.0):
    least, most = [-spread, -spread, -0.3, 0.3, 0.3, 0.3, -4], [spread, spread, 0.3, 2, 2, 2, 4]
    return torch.tensor(random.uniform(least, most, (count, 7)), dtype=torch.float32)


def assert_near(found, expected, tolerance):
    """Relative to the whole tensor, since single gradients can cancel to nothing."""
    assert (found - expected).norm() <= tolerance * expected.norm() + 1e-12


def write_downloads(folder):
    """Generated data in the layouts of ModelNet40, S3DIS and VoteNet's SUN RGB-D."""
    random = np.random.default_rng(0)

    def at(*parts):
        return made(folder.joinpath(*parts))

    for label in range(40):
        for number, part in enumerate(["train", "train", "test"] if label < 2 else ["train"]):
            np.save(at("modelnet40", f"class{label:02}", part, f"{number}.npy"), random.random((64, 3)))
    for name, classes in {"scanobjectnn": 15, "scanned_objects": 5}.items():
        for label in range(classes):
            np.save(at(name, f"class{label:02}", "train", "0.npy"), random.random((64, 3)))
    for area, number in (1, 1), (1, 2), (2, 1), (5, 1):
        room = make_room(random)
        for label in np.unique(room.point_labels):
            path = at("Stanford3d", f"Area_{area}", f"office_{number}", "Annotations", f"{SURFACES[label]}_1.txt")
            np.savetxt(path, room.points[room.point_labels == label] * [0.3, 0.3, 1, 1, 1, 1], "%.3f")
    for number, part in enumerate(["train"] * 4 + ["val"] * 2):
        room = make_room(random)
        x, y, z, length, width, height, yaw = room.boxes.T
        boxes = np.stack([x, y, z + height / 2, length / 2, width / 2, height / 2, -yaw, room.box_labels], 1)
        np.savez(at("sunrgbd", f"pc_bbox_{part}", f"{number:06}_pc.npz"), pc=room.points)
        np.save(at("sunrgbd", f"pc_bbox_{part}", f"{number:06}_bbox.npy"), boxes if number else np.zeros(0))
