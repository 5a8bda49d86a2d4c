import json

import onnxruntime
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import polypc_mmdet3d
from polypc_mmdet3d.cli import main
from polypc_mmdet3d.deploy.export import export
from polypc_mmdet3d.deploy.onnx_export import TaskGraph, export_onnx
from polypc_mmdet3d.engine.runs import open_model
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.models.sizes import Sizes
from polypc_mmdet3d.tasks.task import Task
from tests.support import ROOT, SMALL, small_config


@pytest.fixture(scope="module")
def exported(searched, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    main(["export", str(SMALL), str(searched), "--work-dir", str(folder)])
    return folder / "model.safetensors"


@pytest.mark.parametrize("names", [["cls", "seg", "det"], ["seg"], ["cls", "det"]])
@pytest.mark.parametrize("choice", [None, "largest"])
def test_it_gives_the_supernets_outputs_and_stores_no_more_than_it_needs(searched, tmp_path, names, choice):
    config = small_config(options={"load_from": str(searched)})
    export(config, tmp_path / "model.safetensors", names, choice)
    model, (supernet, tasks) = polypc_mmdet3d.load(tmp_path / "model.safetensors"), open_model(config)
    assert model.tasks == names
    for name, architecture in model.architectures.items():
        assert model.classes[name] == tasks[name].classes("train")
        if choice:
            supernet.calibrate(map(tasks[name].calibration_batch, range(2)), name, supernet.spaces[name].largest)
        points = tasks[name].training_batch(5, 0, range(2)).points
        torch.testing.assert_close(model(points, name), supernet.predict(points, name, architecture))
    stored = load_file(tmp_path / "model.safetensors")
    counted = Sizes(supernet).together(model.architectures)
    assert sum(stored[name].numel() for name, _ in model.network.named_parameters()) == counted.total
    assert sum(each.numel() for name, each in stored.items() if name.endswith(".shared")) == counted.shared


def test_a_last_checkpoint_exports_with_no_data(trained, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Task, "dataset", pytest.fail)
    main(["export", str(SMALL), str(trained / "iter_2.pth"), "--work-dir", str(tmp_path)])
    total = sum(each.numel() for each in polypc_mmdet3d.load(tmp_path / "model.safetensors").network.parameters())
    assert f"{total:,}" in next(line for line in capsys.readouterr().out.splitlines() if line.startswith("stored once"))


@pytest.mark.parametrize("task", ["cls", "seg", "det"])
def test_onnx_agrees_with_torch_on_clouds_that_it_was_not_traced_on(exported, tmp_path, task):
    model, source = polypc_mmdet3d.load(exported, "cpu"), Task(task, small_config().model.tasks[task])
    export_onnx(model, task, tmp_path / "task.onnx")
    assert str(ROOT).encode() not in (tmp_path / "task.onnx").read_bytes()
    session = onnxruntime.InferenceSession(tmp_path / "task.onnx", providers=["CPUExecutionProvider"])
    for points in source.training_batch(5, 0, range(2)).points.split(1):
        expected = TaskGraph(model, task)(points)
        found = session.run(list(expected), {"points": points.numpy()})
        torch.testing.assert_close(list(map(torch.tensor, found)), list(expected.values()), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: stored.update(format_version=7), "format version 7"),
        (lambda stored: stored["tasks"]["cls"].update(kind={"type": "builtins.print"}), "cannot use the type"),
        (lambda stored: stored["tasks"].pop("seg"), "damaged"),
    ],
)
def test_a_file_that_is_not_as_exported_is_refused(exported, tmp_path, change, message):
    with safe_open(exported, "pt") as file:
        description = json.loads(file.metadata()["polypc"])
    change(description)
    save_file(load_file(exported), tmp_path / "changed.safetensors", {"polypc": json.dumps(description)})
    with pytest.raises(UserError, match=message):
        polypc_mmdet3d.load(tmp_path / "changed.safetensors")
