import pytest
import torch
from mmdet3d.registry import MODELS

from polypc_mmdet3d.engine import runs
from polypc_mmdet3d.engine.checkpoints import describe
from polypc_mmdet3d.engine.config import load_config
from polypc_mmdet3d.models.polypc import learning_tasks
from polypc_mmdet3d.models.sizes import Sizes
from polypc_mmdet3d.tasks.task import Task
from tests.support import NO_VALIDATION, ROOT


def untrained_checkpoint(name, path):
    config = load_config(ROOT / "configs" / f"{name}.py")
    model = MODELS.build(config.model)
    model.classes = {task: Task(task, entry).classes("train") for task, entry in config.model.tasks.items()}
    torch.save({"polypc": describe(model), "state_dict": model.state_dict()}, path)
    return str(path)


@pytest.mark.parametrize("path", sorted((ROOT / "configs").rglob("polypc_*.py")), ids=lambda path: path.stem)
def test_every_shipped_config_takes_a_step(path, prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(prepared.parent)
    quick = {"train_cfg.max_iters": 1, "default_hooks.checkpoint": None, "work_dir": str(tmp_path), "visualizer": None}
    config = load_config(path, NO_VALIDATION | quick)
    tasks = learning_tasks(config.model.tasks)
    for task in tasks:
        config.model.tasks[task].batch_size = 2 if config.model.tasks[task].kind.type == "Classification" else 1
    if config.get("load_from"):
        config.load_from = untrained_checkpoint(config.load_from.split("/")[1], tmp_path / "old.pth")
    runner = runs.train(config)
    assert all(0 < runner.message_hub.get_scalar(f"train/{task}/loss").current() < 1e3 for task in tasks)


def test_the_baseline_shares_as_much_as_base():
    shares = []
    for name in ("polypc_base.py", "ablations/polypc_baseline.py"):
        model = MODELS.build(load_config(ROOT / "configs" / name).model)
        size = Sizes(model).together({task: space.smallest for task, space in model.spaces.items()}, "backbone.")
        shares.append(size.shared / size.total)
    assert shares[1] == pytest.approx(shares[0], abs=0.01)
