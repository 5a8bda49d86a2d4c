"""An exported model: a supernet whose every space has one choice."""

import json
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmdet3d.registry import MODELS, TASK_UTILS
from safetensors import SafetensorError, safe_open
from torch import Tensor

import polypc_mmdet3d.plugin  # noqa: F401
from polypc_mmdet3d.datasets.cloud import Cloud
from polypc_mmdet3d.errors import UserError, check_choice
from polypc_mmdet3d.files import check_version
from polypc_mmdet3d.machine import default_device
from polypc_mmdet3d.models.heads.base import Head
from polypc_mmdet3d.models.polypc import PolyPC
from polypc_mmdet3d.seeding import seeded_numpy
from polypc_mmdet3d.tasks.kind import Network, TaskKind

VERSION, METADATA_KEY = 1, "polypc"
_BLOCKS_AT_ONCE = 8
_TYPES = {
    *("ResSABackbone", "BatchedVoteHead", "PartialBinBasedBBoxCoder", "PointSAModule", "Conv1d", "BN1d"),
    *("ChamferDistance", "mmdet.CrossEntropyLoss", "mmdet.SmoothL1Loss"),
}


class Model:
    """`classes`, `architectures` and `kinds` are keyed by the names of its `tasks`."""

    def __init__(self, description: Mapping[str, Any]) -> None:
        _check_types(description)
        entries = description["tasks"]
        self.tasks = list(entries)
        self.classes = {name: tuple(entry["classes"]) for name, entry in entries.items()}
        self.kinds: dict[str, TaskKind] = {name: TASK_UTILS.build(entry["kind"]) for name, entry in entries.items()}
        tasks = {name: dict(entry, space=entry["architecture"]) for name, entry in entries.items()}
        with torch.random.fork_rng(devices=[]):  # Layers draw first weights, which must not move the caller's stream.
            self.network = PolyPC(
                tasks, description["backbone"], description["precision"], founders=description["founders"]
            )
        self.architectures = {name: space.smallest for name, space in self.network.spaces.items()}
        self.network.requires_grad_(False).calibrated.update(self.architectures)
        self._subnets: dict[tuple[str, torch.device], Network] = {}

    def __call__(self, points: Tensor, task: str) -> Any:
        """Return what the supernet predicts for a batch of the network's inputs, (B, N, C)."""
        check_choice(task, "task", self.tasks)
        if (key := (task, self.network.device)) not in self._subnets:
            self._subnets[key] = self.network.subnet(task, self.architectures[task])
        return self._subnets[key](points)

    def predict(self, cloud: np.ndarray, task: str) -> Any:
        """Predict on (N, 3) xyz, z up and in metres, or (N, 6) with colour from 0 to 1.

        Returns `.label` and `.scores` for a shape, `.labels` (N,) for a segmentation, and `.boxes`, `.scores` and
        `.labels` for a detection.
        """
        check_choice(task, "task", self.tasks)
        points = np.array(cloud, np.float64)
        if points.ndim != 2 or points.shape[1] not in (3, 6) or not len(points) or not np.isfinite(points).all():
            raise UserError(f"A cloud must be finite numbers of shape (N, 3) or (N, 6), but has shape {points.shape}.")
        if self.kinds[task].needs_colour and not (
            points.shape[1] == 6 and 0 <= points[:, 3:].min() <= points[:, 3:].max() <= 1
        ):
            raise UserError(f"The task '{task}' needs colour. Give (N, 6), with the last three columns from 0 to 1.")
        points[:, 3:] *= 255
        with seeded_numpy("predict"):
            return self.kinds[task].answer(
                partial(self, task=task), Cloud(points, np.zeros(0, np.int64)), _BLOCKS_AT_ONCE
            )


def load_model(path: str | os.PathLike[str], device: str | torch.device | None = None) -> Model:
    if not Path(path).is_file():
        raise UserError(f"The model '{path}' does not exist. Give a file that `polypc export` wrote.")
    try:
        with safe_open(path, "pt") as stored:
            description = json.loads((stored.metadata() or {})[METADATA_KEY])
            check_version(description["format_version"], VERSION, f"'{path}'")
            model = Model(description)
            model.network.load_state_dict({key: stored.get_tensor(key) for key in stored.keys()})  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"'{path}' is cut short, damaged or not a Poly-PC model. Export it again.") from error
    model.network.to(device or default_device())
    return model


def _check_types(entry: Any) -> None:
    """mmengine would import and call whatever a `type` names, so a stored model may name only these parts."""
    if isinstance(entry, Mapping) and isinstance(name := entry.get("type", "ResSABackbone"), str):
        found = MODELS.module_dict.get(name) or TASK_UTILS.module_dict.get(name)
        if "_scope_" in entry or not (
            name in _TYPES or (isinstance(found, type) and issubclass(found, Head | TaskKind))
        ):
            raise UserError(
                f"A stored model cannot use the type {name!r}. If it is a head or kind of yours, import it first."
            )
    for child in entry.values() if isinstance(entry, Mapping) else entry if isinstance(entry, list) else ():
        _check_types(child)
