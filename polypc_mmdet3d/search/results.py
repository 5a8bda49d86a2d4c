"""The files that a search leaves."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config

from polypc_mmdet3d.engine.architectures import choose_architectures
from polypc_mmdet3d.engine.checkpoints import describe
from polypc_mmdet3d.engine.config import recipe_of
from polypc_mmdet3d.files import atomic_path, write_json, write_text
from polypc_mmdet3d.models.sizes import Sizes
from polypc_mmdet3d.models.space import Architecture, Space
from polypc_mmdet3d.search.selection import Candidate, pareto_front
from polypc_mmdet3d.upstream.runner import config_text
from polypc_mmdet3d.visualization.search import SUBNETS_FILE, draw_fronts

CHECKPOINT, CONFIG = "searched.pth", "searched.py"
Candidates = Mapping[str, Sequence[Candidate]]


def write(
    folder: Path,
    config: Config,
    sizes: Sizes,
    candidates: Candidates,
    winners: Mapping[str, Candidate],
    score_names: Mapping[str, str],
) -> None:
    """The model must be calibrated for the winners."""
    model = sizes.model
    architectures = choose_architectures(None, model)
    weights = {key: value.cpu() for key, value in model.state_dict().items()}
    torch.save({"polypc": describe(model), "state_dict": weights}, content := io.BytesIO())
    with atomic_path(folder / CHECKPOINT) as partial:  # Writing itself, torch would not say that a disk is full.
        partial.write_bytes(content.getbuffer())

    chosen = {"architectures": {task: each.to_dict() for task, each in architectures.items()}}
    write_text(folder / CONFIG, config_text(recipe_of(config) | chosen))

    rows = [row for task, scored in candidates.items() for row in _rows(task, scored, winners[task], score_names[task])]
    with atomic_path(folder / "candidates.csv") as partial, partial.open("w", newline="") as table:
        writer = csv.DictWriter(table, list({key: None for row in rows for key in row}))
        writer.writeheader()
        writer.writerows(rows)
    draw_fronts(rows, folder / "pareto.png")
    write_json(folder / SUBNETS_FILE, {task: _levels(sizes, task, each) for task, each in architectures.items()})


def _rows(task: str, scored: Sequence[Candidate], winner: Candidate, score_name: str) -> list[dict[str, Any]]:
    front = pareto_front(scored)
    return [
        {"task": task, "generation": each.generation, "metric": score_name, "score": each.score}
        | {"params": each.size.total, "private_params": each.size.private, "flops": each.flops}
        | {"latency_ms": each.latency_ms, "on_front": each in front, "chosen": each == winner}
        | {name: value for name, (value,) in Space.from_config(each.architecture.to_dict()).settings().items()}
        for each in scored
    ]


def _levels(sizes: Sizes, task: str, architecture: Architecture) -> list[dict[str, Any]]:
    """The settings and parameters of the stem and of each stage."""
    stages = architecture.to_dict()["stages"]
    parts = {"stem": {"width": architecture.stem}} | {f"stages.{number}": stage for number, stage in enumerate(stages)}
    counted = {part: sizes.of(task, architecture, f"backbone.{part}.") for part in parts}
    return [parts[part] | {"shared": size.shared, "private": size.private} for part, size in counted.items()]
