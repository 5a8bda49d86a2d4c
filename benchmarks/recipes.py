"""The paper's configs and data, as the benchmarks need them."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mmdet3d
import numpy as np
from mmengine.config import Config

from polypc_mmdet3d.engine.config import load_config, shipped_config
from polypc_mmdet3d.tasks.task import Task

FOLDERS = {"cls": "modelnet40", "seg": "s3dis", "det": "sunrgbd"}
GROUP_SIZES = {"cls": 16, "seg": 8, "det": 8}
_scratch = tempfile.TemporaryDirectory()
SCRATCH = Path(_scratch.name)


def one_task(task: str, data: Path, size: str = "base", groups: int = 1, options: Mapping[str, Any] = {}) -> Config:
    settings = {f"model.tasks.{other}": None for other in FOLDERS if other != task} | {
        f"model.tasks.{task}.dataset.data_root": str(data / FOLDERS[task]),
        f"model.tasks.{task}.batch_size": groups * GROUP_SIZES[task],
        "work_dir": tempfile.mkdtemp(dir=SCRATCH),
        "log_level": "ERROR",
        "default_hooks.checkpoint": None,
        "train_dataloader.num_workers": 0,
    }
    return load_config(shipped_config(f"polypc_{size}.py"), settings | dict(options))


def task_of(config: Config, name: str) -> Task:
    return Task(name, config.model.tasks[name])


def stock_config(name: str) -> Config:
    return Config.fromfile(Path(mmdet3d.__file__).parent / ".mim" / "configs" / name)


def densified(room: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `count` copies of the room's points, jittered by 1 cm, and the row that each is a copy of."""
    random = np.random.default_rng(0)
    rows = np.sort(random.integers(len(room), size=count))
    points = room[rows]
    points[:, :3] += 0.01 * random.standard_normal((count, 3), np.float32)
    return points, rows


def densified_rooms(data: Path, points: int = 1_000_000) -> Path:
    """Return a prepared folder of the first area's rooms, each brought to `points`."""
    source, folder = data / "s3dis", SCRATCH / "dense"
    for part in ("points", "semantic_mask", "instance_mask"):
        (folder / part).mkdir(parents=True)
    for shared in ("seg_info", "s3dis_infos_Area_1.pkl"):
        (folder / shared).symlink_to(source / shared)
    for path in sorted(source.glob("points/Area_1_*.bin")):
        room, rows = densified(np.fromfile(path, np.float32).reshape(-1, 6), points)
        room.tofile(folder / "points" / path.name)
        np.fromfile(source / "semantic_mask" / path.name, np.int64)[rows].tofile(folder / "semantic_mask" / path.name)
    return folder
