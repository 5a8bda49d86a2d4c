import os
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from polypc_mmdet3d.engine import runs
from polypc_mmdet3d.engine.train_loop import MultiTaskTrainLoop
from polypc_mmdet3d.engine.work_dirs import find_checkpoints
from polypc_mmdet3d.models.polypc import PolyPC
from polypc_mmdet3d.tasks.task import Task
from tests.support import NO_VALIDATION, SMALL, slow, small_config


@pytest.mark.parametrize("broken", ["no boxes", "only ignored labels", "a batch of one"])
def test_a_thin_batch_is_learnt_from(tmp_path, monkeypatch, broken):
    def emptied(task, *arguments, whole=Task.training_batch):
        batch = whole(task, *arguments)
        if (task.name, broken) == ("det", "no boxes"):
            return replace(batch, labels=batch.labels[:, :0], boxes=batch.boxes[:, :0])
        ignored = (task.name, broken) == ("seg", "only ignored labels")
        return replace(batch, labels=torch.full_like(batch.labels, -1)) if ignored else batch

    monkeypatch.setattr(Task, "training_batch", emptied)
    options = {f"model.tasks.{task}.batch_size": 1 for task in ("seg", "det") if broken == "a batch of one"}
    optimiser = runs.train(small_config(tmp_path, NO_VALIDATION | options)).optim_wrapper
    assert optimiser.skipped == 0 and optimiser.layout.weights.isfinite().all()


def test_a_nan_loss_in_one_task_costs_that_step_alone(tmp_path, monkeypatch):
    poison = [torch.nan]

    def poisoned(model, batch, task, architecture, whole=PolyPC.losses):
        return whole(model, batch, task, architecture) | ({"extra": poison.pop()} if poison and task == "seg" else {})

    monkeypatch.setattr(PolyPC, "losses", poisoned)
    optimiser = runs.train(small_config(tmp_path, NO_VALIDATION)).optim_wrapper
    assert optimiser.skipped == 1 and optimiser.layout.weights.isfinite().all()
    assert optimiser.optimizer.state[optimiser.layout.weights]["count"].max() == 1


@pytest.mark.parametrize(
    ("method", "setting"), [("losses", "'model.tasks.cls.group_size'"), ("subnet", "'group_size'")]
)
def test_running_out_of_memory_names_the_setting(tmp_path, monkeypatch, refused, method, setting):
    monkeypatch.setattr(PolyPC, method, lambda model, *_: torch.empty(2**58, device=model.device))
    assert setting in refused("train", SMALL, "--work-dir", tmp_path)


@slow
def test_2000_steps_grow_neither_memory_nor_checkpoints(tmp_path, monkeypatch):
    resident = []

    def measured(loop, step, draw=MultiTaskTrainLoop.architectures):
        resident.append(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6)
        return draw(loop, step)

    monkeypatch.setattr(MultiTaskTrainLoop, "architectures", measured)
    options = {"train_cfg.max_iters": 2000, "train_cfg.val_interval": 250, "default_hooks.logger.interval": 50}
    options |= {"default_hooks.checkpoint.interval": 250, "default_hooks.checkpoint.max_keep_ckpts": -1}
    runs.train(small_config(tmp_path, options))
    sizes = [path.stat().st_size for path in find_checkpoints(tmp_path).values()]
    print(f"MB resident: {[round(each) for each in resident[249::250]]}; bytes stored: {sizes}")
    assert max(sizes) < 1.002 * min(sizes) and resident[-1] < 1.02 * resident[600]
