"""The runs that are compared. Each gives every task's main score, for each of its subnets and splits."""

import tempfile
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmengine.config import Config

from benchmarks.accuracy import peers
from benchmarks.recipes import SCRATCH
from polypc_mmdet3d.engine import runs
from polypc_mmdet3d.engine.config import load_config, shipped_config
from polypc_mmdet3d.models.sizes import Sizes
from polypc_mmdet3d.models.space import Architecture, Space
from polypc_mmdet3d.search.run import search
from polypc_mmdet3d.search.scoring import Scorer
from polypc_mmdet3d.search.settings import Settings
from polypc_mmdet3d.tasks.task import Task, build_tasks

ABLATIONS = ("baseline", "exp1", "exp2", "plain_sum", "gmh", "dwa", "pcgrad")
RUNS = ("short", "plus", "alone", "peers", "peers_at_papers_rate", *ABLATIONS)
Subnets = dict[str, dict[str, Any]]


def configure(run: str, scale: str, data: Path, seed: int, area: int, options: Mapping[str, Any]) -> Config:
    settings = {"randomness.seed": seed, "log_level": "ERROR", "visualizer": None}
    settings |= dict.fromkeys(["val_cfg", "val_dataloader", "val_evaluator"])
    settings["model.tasks.cls.dataset.data_root"] = str(data / "modelnet40")
    for task in ("seg", "det"):
        settings[f"model.tasks.{task}.dataset"] = dict(data_root=str(data / "s3dis"), test_area=area)
    config = load_config(shipped_config(f"polypc_{scale}_{'plus' if run == 'plus' else 'short'}.py"), settings)
    if run in ABLATIONS:
        _ablate(config, run)
    for key, value in options.items():
        config.merge_from_dict({key: value})
    return config


def measure(run: str, config: Config, shrunk: bool, splits: tuple[str, ...], searches: bool) -> Subnets:
    """Return, for each kind of subnet, its `parameters` and its scores by `SPLIT/TASK`."""
    tasks = build_tasks(config.model.tasks)
    if run.startswith("peers"):
        models = {name: peers.train(task, config, shrunk, run != "peers") for name, task in tasks.items()}
        scores = {
            f"{split}/{name}": peers.score(models[name], tasks[name], split) for split in splits for name in tasks
        }
        return {"own": {"parameters": sum(p.numel() for each in models.values() for p in each.parameters()), **scores}}
    if run != "alone":
        return _train_and_score(config, tasks, splits, searches)
    together: dict[str, Any] = {}
    for name, task in tasks.items():
        alone = deepcopy(config)
        alone.merge_from_dict({"architectures": "smallest", "model.tasks": dict.fromkeys(set(tasks) - {name})})
        found = _train_and_score(alone, {name: task}, splits, searches=False)["smallest"]
        together |= found | {"parameters": found["parameters"] + together.get("parameters", 0)}
    return {"smallest": together}


def _train_and_score(config: Config, tasks: Mapping[str, Task], splits: tuple[str, ...], searches: bool) -> Subnets:
    config.work_dir = config.get("work_dir") or tempfile.mkdtemp(dir=SCRATCH)
    model = runs.train(config).model
    subnets: dict[str, dict[str, Architecture]] = {"smallest": {name: model.spaces[name].smallest for name in tasks}}
    if searches and not config.get("architectures"):
        for label, limit in {"searched": config.search_cfg.total_params, "unlimited": None}.items():
            settings = deepcopy(config)
            settings.load_from = f"{config.work_dir}/iter_{config.train_cfg.max_iters}.pth"
            settings.merge_from_dict({"work_dir": f"{config.work_dir}/{label}", "search_cfg.total_params": limit})
            subnets[label] = {name: each.architecture for name, each in search(settings, lambda _: None).items()}
    results = {label: {"parameters": Sizes(model).together(each).total} for label, each in subnets.items()}
    for name, task in tasks.items():
        for split in splits:
            scorer = Scorer(model, task, Settings(), split)
            for label, architectures in subnets.items():
                results[label][f"{split}/{name}"] = scorer.score(architectures[name])
            if task.kind.reads_colour and not task.kind.needs_colour:
                blind = Task(name, dict(task.entry, kind=dict(task.entry["kind"], colour_drop=1)))
                for label, architectures in subnets.items():
                    scorer.calibrate(architectures[name])
                    score = Scorer(model, blind, Settings(), split).score_as_calibrated(architectures[name])
                    results[label][f"{split}/{name}, no colour"] = score
    return results


def _ablate(config: Config, run: str) -> None:
    """Change in the short recipe what the ablation's config changes in the paper's."""
    ablation = load_config(shipped_config(f"ablations/polypc_{run}.py"))
    config.custom_hooks = [dict(hook, epoch_iters=config.custom_hooks[0].epoch_iters) for hook in ablation.custom_hooks]
    config.model.backbone.update({key: value for key, value in ablation.model.backbone.items() if key != "in_channels"})
    if run in ("baseline", "exp1"):  # These have no search.
        config.architectures = "smallest"
        for entry in config.model.tasks.values():
            least = Space.from_config(entry.space).smallest
            stages = tuple(replace(stage, depth=int(run == "exp1")) for stage in least.stages)
            entry.space = replace(least, stages=stages).to_dict()
