"""Runs the commands in the docs as they stand. The tutorial runs whole; real-data recipes are cut to one step."""

import json
import re
import shlex
import shutil
from string import Template

import numpy as np
import pytest

import polypc_mmdet3d
from benchmarks.accuracy.__main__ import build_parser as accuracy_parser
from polypc_mmdet3d.cli import main, options
from polypc_mmdet3d.cli.parser import build_parser
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


def commands(page):
    variables = {}
    for line in "".join(blocks(page, "bash")).replace("\\\n", "").splitlines():
        words = shlex.split(Template(line).safe_substitute(variables), comments=True)
        while words and re.match(r"\w+=", words[0]):
            variables.update([words.pop(0).split("=", 1)])
        yield from filter(None, [words])


def run(page, change=str):
    for words in commands(page):
        if words[0] == "polypc":
            main(list(map(change, words[1:])))


@pytest.fixture
def clone(demo, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path / "work_dirs/demo")
    (tmp_path / "configs").symlink_to(ROOT / "configs")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_tutorial_adds_a_task_and_forgets_nothing(clone):
    run("docs/own-tasks.md")
    assert json.loads((clone / "work_dirs/rooms/metrics.json").read_text())["rooms/OA"] > 0.75
    assert set(json.loads((clone / "predictions/room/prediction.json").read_text())["tasks"]) == {"rooms", "det"}
    before, after = (polypc_mmdet3d.load(f"work_dirs/{name}/model.safetensors") for name in ("demo", "rooms"))
    for task in before.tasks:
        np.testing.assert_equal(
            *(each.predict("work_dirs/demo/examples/boxed_rooms/00.ply", task) for each in (before, after))
        )


def test_predicting_works_as_written(clone):
    run("docs/predict.md")
    assert json.loads((clone / "predictions/00/prediction.json").read_text())["tasks"]["cls"]["class"] == "sofa"
    exec(blocks("docs/predict.md", "python")[0], variables := {})
    assert len(variables["found"].boxes)


def test_the_real_data_commands_work_as_written(clone, downloads, monkeypatch):
    brief = {"train_cfg.max_iters": 1, "val_cfg.calibration_groups": 1, "test_cfg.calibration_groups": 1}
    brief |= {"search_cfg": dict(population=2, generations=1, parents=1, calibration_groups=1)}
    monkeypatch.setattr(options, "load_config", lambda path, given, load=options.load_config: load(path, given | brief))
    shutil.copy("work_dirs/demo/examples/boxed_rooms/00.ply", "my_scan.ply")

    def here(word):
        return (
            re.sub(r"iter_\d+", "iter_1", word).replace("~/downloads", str(downloads)).replace("--onnx", "--tasks=cls")
        )

    for page in ("README.md", "docs/data.md", "docs/training.md", "docs/search-and-export.md"):
        run(page, here)
    assert (clone / "predictions/my_scan/page.html").exists() and (clone / "work_dirs/polypc_tiny/plots").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    for words in commands(page):
        assert all((ROOT / word).exists() for word in words if word.startswith(("configs/", "tools/")))
        if words[0] == "polypc":
            build_parser().parse_args(words[1:])
        elif words[:3] == ["python", "-m", "benchmarks.accuracy"]:
            accuracy_parser().parse_args(words[3:])
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
