"""Files that earlier releases wrote, each of which must open whole. Add a folder for a new version; change none."""

import json
import shutil

import numpy as np
import pytest
import torch

import polypc_mmdet3d
from polypc_mmdet3d.cli import main
from polypc_mmdet3d.datasets.scenes import SceneDataset
from polypc_mmdet3d.datasets.shapes import ShapeDataset
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.search.scoring import Scorer
from tests.support import ROOT, assert_near


@pytest.fixture(params=sorted((ROOT / "tests/stored").glob("v*")), ids=lambda folder: folder.name)
def stored(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))
    return {key: torch.tensor(values) for key, values in np.load("expected.npz").items()}


def assert_answers(path, expected):
    model = polypc_mmdet3d.load(path, "cpu")
    for task in ("cls", "seg", "det"):
        found = model(expected[f"{task}_input"], task)
        torch.testing.assert_close(found[0].boxes if task == "det" else found, expected[task], rtol=1e-3, atol=1e-3)


def test_a_model_and_a_searched_checkpoint_answer_as_they_did(stored):
    assert_answers("run/model.safetensors", stored)
    main(["export", "config.py", "run/search/searched.pth", "--out", "again.safetensors"])
    assert_answers("again.safetensors", stored)


def test_a_checkpoint_takes_the_step_that_it_did(stored):
    main(["train", "config.py", "--work-dir", "run", "--resume", "--cfg-options", "train_cfg.max_iters=5"])
    assert_near(torch.load("run/iter_5.pth")["optimizer"]["state"][0]["exp_avg"].cpu(), stored["moments"], 0.02)


def test_a_search_goes_on_from_its_journal(stored, monkeypatch):
    monkeypatch.setattr(Scorer, "score", lambda *_: pytest.fail("It scored a candidate again."))
    chosen = torch.load("run/search/searched.pth")["polypc"]
    main(["search", "config.py", "run/iter_4.pth", "--work-dir", "run"])
    assert torch.load("run/search/searched.pth")["polypc"] == chosen


def test_prepared_data_opens(stored):
    assert [len(ShapeDataset("shapes", split)) for split in ("train", "val", "test")] == [5, 1, 2]
    for split in ("train", "val", "test"):
        labelled, boxed = (SceneDataset(name, split)[0] for name in ("labelled", "boxed"))
        assert np.array_equal(labelled.labels, labelled.points[:, 2] > 0.5)
        np.testing.assert_allclose(boxed.boxes[:, 3:], [[0.5, 0.25, 1, 0.5]])


@pytest.mark.parametrize(
    ("file", "reader"),
    [("shapes/shapes.json", ShapeDataset), ("shapes/held_out.json", ShapeDataset), ("boxed/scenes.json", SceneDataset)],
)
def test_a_newer_version_is_refused_by_name(stored, file, reader):
    with open(file, "r+") as opened:
        content = json.load(opened) | {"format_version": 99}
        opened.truncate(opened.seek(0))
        json.dump(content, opened)
    with pytest.raises(UserError, match=f"{file}' has format version 99"):
        reader(file.partition("/")[0], "train")
