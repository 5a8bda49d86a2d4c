import json
import math
import shutil
from copy import deepcopy

import pytest
import torch
from mmengine.runner import Runner
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from polypc_mmdet3d.engine import loading, runs
from polypc_mmdet3d.engine.balance import MagnitudeHomogenisation
from polypc_mmdet3d.engine.optim_wrapper import MultiTaskOptimWrapper
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.models.polypc import PolyPC
from polypc_mmdet3d.tasks.task import Task
from tests.support import NO_VALIDATION, assert_near, small_config

TASKS = ("cls", "seg", "det")
SIX_EPOCHS = {"train_cfg.max_iters": 12, "default_hooks.checkpoint.interval": 5}


def logged(runner, key):
    return runner.message_hub.get_scalar(f"train/{key}").data[0].tolist()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    options = {"visualizer.vis_backends": [dict(type="TensorboardVisBackend")], "train_cfg.val_interval": 7}
    return runs.train(small_config(tmp_path_factory.mktemp("unbroken"), SIX_EPOCHS | options))


@pytest.fixture
def reduced(monkeypatch):
    """Each step's gradients of the raw losses."""
    steps = []
    monkeypatch.setattr(MultiTaskOptimWrapper, "reduce", lambda self: steps.append(self.gradients.clone()))
    return steps


@pytest.mark.parametrize("workers", [0, 2])
def test_a_resumed_run_equals_the_unbroken_one_and_replays_no_batch(unbroken, tmp_path, monkeypatch, workers):
    shutil.copy(f"{unbroken.work_dir}/iter_5.pth", tmp_path)  # In the middle of an epoch.
    training_batch = Task.training_batch

    def only_new(task, seed, step, groups):
        assert step >= 5 or seed != 0
        return training_batch(task, seed, step, groups)

    monkeypatch.setattr(Task, "training_batch", only_new)
    monkeypatch.setattr(loading, "usable_cores", lambda: 1000)
    resumed = runs.train(small_config(tmp_path, SIX_EPOCHS | {"resume": True, "train_dataloader.num_workers": workers}))
    assert resumed.train_dataloader.num_workers == workers
    for key in ("lr", "det/loss", "cls/weight"):
        assert logged(resumed, key) == logged(unbroken, key)[5:]
    torch.testing.assert_close(resumed.model.state_dict(), unbroken.model.state_dict(), rtol=0, atol=0)
    assert resumed.val_loop.scores == unbroken.val_loop.scores


def test_weights_follow_from_the_raw_losses_of_the_two_epochs_before(unbroken):
    losses, weights = (
        torch.tensor([logged(unbroken, f"{task}/{key}") for task in TASKS]) for key in ("loss", "weight")
    )
    epochs = losses.view(3, 6, 2).mean(-1)
    assert (weights[:, :4] == 1).all()
    for step in range(4, 12):
        expected = MagnitudeHomogenisation()(epochs[:, step // 2 - 1], epochs[:, step // 2 - 2])
        torch.testing.assert_close(weights[:, step], expected.weights)


def test_the_log_and_tensorboard_show_the_balance(unbroken):
    keys = {"sign_conflict", *(f"{task}/{key}" for task in TASKS for key in ("loss", "weight", "priority"))}
    with open(f"{unbroken.log_dir}/{unbroken.timestamp}.log") as log:
        line = next(line for line in log if "Iter(train)" in line)
    assert all(f"{key}: " in line for key in {"eta", *keys})
    tags = EventAccumulator(f"{unbroken.log_dir}/vis_data").Reload().Tags()["scalars"]
    assert keys | {"hours_left", "det/mAP_0.25"} <= set(tags)
    assert logged(unbroken, "lr") == pytest.approx([0.004 * (1 + math.cos(math.pi * step / 12)) for step in range(12)])


def test_gradients_are_clipped_then_weighed_then_merged(tmp_path, reduced):
    limits = {f"model.tasks.{task}.max_grad_norm": limit for task, limit in zip(TASKS, [None, 0.1, 3.0], strict=True)}
    runner = runs.train(small_config(tmp_path, NO_VALIDATION | limits | {"train_cfg.max_iters": 5}))
    layout, (weights, _, hardest) = runner.optim_wrapper.layout, runner.optim_wrapper.balancer.weighting
    whole = [torch.cat(parts) for parts in zip(layout.shared(reduced[-1]), layout.private(reduced[-1]), strict=True)]
    factors = weights.float() * torch.stack([torch.tensor(1.0), 0.1 / whole[1].norm(), 3.0 / whole[2].norm()])
    shared = layout.shared(reduced[-1]) * factors[:, None]
    has_no_vote = ~layout.shared(runner.optim_wrapper._sampled)[hardest]
    merged = (shared * ((shared.sign() == shared[hardest].sign()) | has_no_vote)).sum(0) / 3
    private = [own * factor for own, factor in zip(layout.private(reduced[-1]), factors, strict=True)]
    assert_near(layout.weights.grad, torch.cat([merged, *private]), 1e-4)


def test_without_the_hook_the_gradient_is_the_plain_sum(tmp_path, reduced):
    options = {f"model.tasks.{task}.max_grad_norm": None for task in TASKS} | {
        "custom_hooks": [],
        "train_cfg.max_iters": 5,
    }
    layout = runs.train(small_config(tmp_path, NO_VALIDATION | options)).optim_wrapper.layout
    assert torch.equal(
        layout.weights.grad, torch.cat([layout.shared(reduced[-1]).sum(0), *layout.private(reduced[-1])])
    )


def test_one_task_alone_learns(tmp_path):
    options = {
        "model.tasks.seg": None,
        "model.tasks.det": None,
        "train_cfg.max_iters": 40,
        "model.tasks.cls.group_size": 8,
    }
    runner = runs.train(small_config(tmp_path, options))
    losses = logged(runner, "cls/loss")
    assert sum(losses[-5:]) < 0.7 * sum(losses[:5])
    assert set(runner.val_loop.scores) == {"cls/OA", "cls/mAcc"}


def test_four_tasks_train_under_a_stock_runner(tmp_path):
    config = small_config(tmp_path, {"train_cfg.max_iters": 6})
    config.model.tasks["train"] = deepcopy(config.model.tasks.seg)
    runner = Runner.from_cfg(config)
    before = {task: deepcopy(runner.model.private_parameters(task)) for task in (*TASKS, "train")}
    runner.train()
    for task, parameters in before.items():
        assert not torch.equal(parameters[0], runner.model.private_parameters(task)[0])
    assert sum(logged(runner, f"{task}/priority")[-1] for task in before) == pytest.approx(4)
    assert "train/mIoU" in json.loads((tmp_path / "metrics.json").read_text())


def test_a_launch_that_runs_out_of_memory_is_halved(tmp_path, monkeypatch, reduced):
    options = NO_VALIDATION | {"train_cfg.max_iters": 1, "train_cfg.groups_per_launch": 4}
    runs.train(small_config(tmp_path / "roomy", options))
    losses, room = PolyPC.losses, [1]

    def cramped(model, batch, *arguments):
        if len(batch.seeds) > room[0]:
            raise torch.OutOfMemoryError
        return losses(model, batch, *arguments)

    monkeypatch.setattr(PolyPC, "losses", cramped)
    runs.train(small_config(tmp_path / "cramped", options))
    assert_near(reduced[1], reduced[0], 1e-4)
    room[0] = 0
    with pytest.raises(UserError, match=r"model\.tasks\.cls\.group_size"):
        runs.train(small_config(tmp_path / "full", options))


def test_a_short_bf16_run_ends_where_the_fp32_one_does(tmp_path):
    options = NO_VALIDATION | {"model.tasks.det": None, "train_cfg.max_iters": 40, "model.tasks.cls.group_size": 8}
    exact, rounded = (
        runs.train(small_config(tmp_path / precision, options | {"model.precision": precision}))
        for precision in ("fp32", "bf16")
    )
    for key in ("cls/loss", "seg/loss"):
        assert logged(rounded, key) != logged(exact, key)
        assert sum(logged(rounded, key)[-10:]) == pytest.approx(sum(logged(exact, key)[-10:]), rel=0.15)
