import csv
import json

import pytest

import polypc_mmdet3d
from polypc_mmdet3d.cli import main
from polypc_mmdet3d.engine import runs
from polypc_mmdet3d.models.sizes import Sizes
from polypc_mmdet3d.search.scoring import Scorer
from polypc_mmdet3d.search.settings import Settings
from polypc_mmdet3d.seeding import generator
from polypc_mmdet3d.tasks.task import Task
from polypc_mmdet3d.upstream.runner import build_runner
from tests.support import SMALL, small_config


def search(searched, folder, *options):
    main(
        ["search", str(SMALL), str(searched.parents[1] / "iter_15.pth"), "--work-dir", str(folder), *map(str, options)]
    )
    return table(folder / "search")


def table(folder):
    with open(folder / "candidates.csv") as file:
        return list(csv.DictReader(file))


def test_a_score_is_validations_whatever_came_before(searched, tmp_path):
    config = small_config(tmp_path, {"load_from": str(searched), "model.tasks.det.dataset.test_size": 12})
    model, tasks = runs.open_model(config)
    drawn = [{task: space.sample(generator(number)) for task, space in model.spaces.items()} for number in range(3)]
    config.val_cfg.architectures = {task: each.to_dict() for task, each in drawn[0].items()}
    expected = build_runner(config).val()
    for name, task in tasks.items():
        scorer = Scorer(model, task, Settings(calibration_groups=2))
        scores = [scorer.score(drawn[number][name]) for number in (0, 1, 2, 0)]
        assert scores[0] == scores[3] == expected[f"{name}/{scorer.score_name}"]


def test_it_never_reads_the_test_set_and_resumes_to_the_same_result(searched, tmp_path, monkeypatch):
    score, dataset, calls = Scorer.score, Task.dataset, []

    def interrupted(scorer, architecture):
        calls.append(architecture)
        if len(calls) == 10:
            raise KeyboardInterrupt
        return score(scorer, architecture)

    monkeypatch.setattr(Scorer, "score", interrupted)
    monkeypatch.setattr(Task, "dataset", lambda task, split: pytest.fail() if split == "test" else dataset(task, split))
    with pytest.raises(SystemExit, match="130"):
        search(searched, tmp_path)
    assert search(searched, tmp_path) == table(searched.parent)
    assert len(calls) == 18 + 1


def test_train_test_and_export_accept_the_searched_config(searched, tmp_path):
    config = searched.with_name("searched.py")
    chosen = {row["task"]: row for row in table(searched.parent) if row["chosen"] == "True"}
    for task, row in chosen.items():
        assert float(row["score"]) == max(
            float(each["score"]) for each in table(searched.parent) if each["task"] == task
        )
    supernet = str(searched.parents[1] / "iter_15.pth")
    main(["test", str(config), supernet, "--work-dir", str(tmp_path / "a")])
    main(["test", str(SMALL), str(searched), "--work-dir", str(tmp_path / "b")])
    first, second = (json.loads((tmp_path / name / "metrics.json").read_text()) for name in "ab")
    assert first == second
    assert first["architectures"]["seg"]["stages"][1]["width"] == int(chosen["seg"]["stages.1.width"])

    main(["export", str(config), supernet, "--work-dir", str(tmp_path)])
    assert (
        polypc_mmdet3d.load(tmp_path / "model.safetensors").architectures["seg"].to_dict()
        == first["architectures"]["seg"]
    )
    alone = small_config(
        tmp_path / "c", {"architectures": str(config), "model.tasks.cls": None, "model.tasks.det": None}
    )
    loop = runs.train(alone).train_loop
    assert [loop.architectures(step)["seg"].to_dict() for step in range(2)] == [first["architectures"]["seg"]] * 2


def test_limits_hold_for_every_candidate(searched, tmp_path):
    least = {row["task"]: row for row in reversed(table(searched.parent))}
    params, flops = int(least["cls"]["params"]) + 3000, int(least["seg"]["flops"]) * 1.1
    rows = search(
        searched, tmp_path, "--max-params", f"cls={params}", "--max-flops", f"seg={flops}", "--max-latency", "det=500"
    )
    for task, cost, most in ("cls", "params", params), ("seg", "flops", flops), ("det", "latency_ms", 500):
        costs = [float(row[cost]) for row in rows if row["task"] == task]
        assert len(costs) == 6 and min(costs) < max(costs) <= most


def test_a_total_limit_holds_for_the_exported_file(searched, tmp_path):
    model, _ = runs.open_model(small_config(options={"load_from": str(searched)}))
    limit = Sizes(model).together({task: space.smallest for task, space in model.spaces.items()}).total + 9000
    search(searched, tmp_path, "--max-total-params", limit)
    main(["export", str(SMALL), str(tmp_path / "search" / "searched.pth"), "--work-dir", str(tmp_path)])
    exported = polypc_mmdet3d.load(tmp_path / "model.safetensors")
    assert limit - 9000 < sum(each.numel() for each in exported.network.parameters()) <= limit


def test_what_cannot_work_is_refused_before_any_scoring(searched, refused, tmp_path, monkeypatch):
    monkeypatch.setattr(Scorer, "score", pytest.fail)
    command = ["search", SMALL, searched.parents[1] / "iter_15.pth", "--work-dir"]
    least = int(next(row for row in table(searched.parent) if row["task"] == "det")["params"])
    assert f"The least possible is {least:,}." in refused(*command, tmp_path, "--max-params", "det=1k")
    assert "The least possible is" in refused(*command, tmp_path, "--max-total-params", "0.01M")
    assert "latency_ms of 0.001 or less" in refused(*command, tmp_path, "--max-latency", "0.001")
    assert "'search_cfg.limits.dte'" in refused(*command, tmp_path, "--max-flops", "dte=1G")
    assert "held-out split" in refused(*command, tmp_path, "--cfg-options", "model.tasks.seg.train_split=trainval")
    assert "a search with other seed" in refused(*command, searched.parents[1], "--seed", "1")
