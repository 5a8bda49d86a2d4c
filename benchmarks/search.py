"""Scoring candidates of the tiny space: in a search, and one by one through the loop that tests and validates."""

from itertools import count
from pathlib import Path

from benchmarks.measure import Report, timed
from benchmarks.recipes import FOLDERS, one_task
from polypc_mmdet3d.search.scoring import Scorer
from polypc_mmdet3d.search.settings import Settings
from polypc_mmdet3d.seeding import generator
from polypc_mmdet3d.upstream.runner import build_runner


def run(report: Report, data: Path, repeats: int) -> None:
    for task in FOLDERS:
        _compare(report, task, data, repeats // 2 + 1)


def _compare(report: Report, task: str, data: Path, repeats: int) -> None:
    folder = data / ("modelnet40" if task == "cls" else "s3dis")
    sizes = {f"model.tasks.{task}.dataset.data_root": str(folder), f"model.tasks.{task}.batch_size": 32}
    runner = build_runner(one_task(task, data, "tiny", options=sizes))
    runner.call_hook("before_run")
    model, settings = runner.model, runner.cfg.val_cfg
    scorer, warm_up = Scorer(model, runner.val_loop.tasks[task], Settings()), 3
    candidates = [model.spaces[task].sample(generator(number)) for number in range(warm_up + repeats)]
    ours, theirs = count(), count()

    def through_the_loop() -> None:
        runner.build_val_loop(dict(settings, architectures={task: candidates[next(theirs)].to_dict()})).run()

    work = f"scoring a candidate, tiny, {task}"
    report.add(work, "the search", timed(lambda: scorer.score(candidates[next(ours)]), repeats, warm_up))
    report.add(work, "the test loop", timed(through_the_loop, repeats, warm_up))
