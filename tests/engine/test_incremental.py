import json
from copy import deepcopy

import pytest
import torch

from polypc_mmdet3d.deploy.export import export
from polypc_mmdet3d.engine import runs
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.search.run import search
from polypc_mmdet3d.tasks.task import build_tasks
from tests.support import small_config


def with_new_task(config, name, phase, widths, load_from, work_dir):
    """The older tasks lose their data."""
    config, new = deepcopy(config), deepcopy(small_config().model.tasks.cls)
    for entry in config.model.tasks.values():
        entry.dataset = dict(type="ShapeDataset", data_root="gone")
    new.phase, new.space.stem = phase, widths
    for stage in new.space.stages:
        stage.update(width=widths, depth=(0, 2))
    config.model.tasks[name] = new
    config.merge_from_dict({"load_from": str(load_from), "work_dir": str(work_dir), "train_cfg.max_iters": 6})
    return config


def test_narrower_and_wider_tasks_are_added_and_old_outputs_keep_their_bits(searched, tmp_path):
    config, checkpoint = small_config(options={"load_from": str(searched)}), searched
    inputs = {
        name: task.training_batch(0, 0, range(2)).points for name, task in build_tasks(config.model.tasks).items()
    }
    model = export(config, tmp_path / "first.safetensors")
    for phase, (name, widths) in enumerate({"narrow": (8, 12), "wide": (60, 90)}.items(), 1):
        before = {task: model(inputs.get(task, inputs["cls"]), task) for task in model.tasks}
        config = with_new_task(config, name, phase, widths, checkpoint, tmp_path / name)
        trained = runs.train(config).model.state_dict()
        for key, old in torch.load(checkpoint)["state_dict"].items():
            assert torch.equal(trained[key], old)

        config.load_from = str(tmp_path / name / "iter_6.pth")
        assert list(search(config)) == [name]
        config.load_from = str(checkpoint := tmp_path / name / "search" / "searched.pth")
        model = export(config, tmp_path / f"{name}.safetensors")
        assert model.tasks == [*before, name]
        for task, outputs in before.items():
            torch.testing.assert_close(model(inputs.get(task, inputs["cls"]), task), outputs, rtol=0, atol=0)
        assert set(runs.test(config)) == {f"{name}/OA", f"{name}/mAcc"}


def test_a_new_task_learns_and_resumes(searched, tmp_path):
    config = with_new_task(small_config(), "new", 1, (40, 48), searched, tmp_path / "whole")
    config.merge_from_dict(
        {"train_cfg.max_iters": 40, "default_hooks.checkpoint.interval": 30, "model.tasks.new.group_size": 8}
    )
    losses = runs.train(config).message_hub.get_scalar("train/new/loss").data[0]
    assert losses[-5:].mean() < 0.8 * losses[:5].mean()
    config.merge_from_dict(
        {"resume": True, "load_from": str(tmp_path / "whole/iter_30.pth"), "work_dir": str(tmp_path / "resumed")}
    )
    runs.train(config)
    whole, resumed = (torch.load(tmp_path / name / "iter_40.pth")["state_dict"] for name in ("whole", "resumed"))
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)
    assert list(json.loads((tmp_path / "resumed" / "metrics.json").read_text())["architectures"]) == ["new"]


def test_mistakes_in_adding_a_task_are_named(searched, tmp_path):
    with pytest.raises(UserError, match="give it a 'phase'"):
        runs.train(with_new_task(small_config(), "new", 0, (40, 48), searched, tmp_path))
    with pytest.raises(UserError, match="Set 'load_from'"):
        runs.train(with_new_task(small_config(), "new", 1, (40, 48), "", tmp_path))
