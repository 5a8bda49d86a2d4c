"""An exported model: a supernet whose every space has one choice."""

import json
import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from mmdet3d.registry import MODELS, TASK_UTILS
from safetensors import SafetensorError, safe_open
from torch import Tensor

import polypc_mmdet3d.plugin  # noqa: F401
from polypc_mmdet3d.deploy.scans import PlacedScan
from polypc_mmdet3d.errors import UserError, check_choice
from polypc_mmdet3d.files import check_version
from polypc_mmdet3d.io.frame import Frame
from polypc_mmdet3d.io.reading import name_of, read_cloud
from polypc_mmdet3d.machine import default_device
from polypc_mmdet3d.models.heads.base import Head
from polypc_mmdet3d.models.polypc import PolyPC
from polypc_mmdet3d.seeding import seeded_numpy
from polypc_mmdet3d.structures import Answer
from polypc_mmdet3d.tasks.kind import Network, TaskKind

VERSION, METADATA_KEY = 1, "polypc"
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

    def predict(
        self,
        cloud: Any,
        task: str | None = None,
        *,
        up: str | None = None,
        units: str | None = None,
        colour_range: float | None = None,
        columns: str | Sequence[str] | None = None,
        every_point: bool = False,
    ) -> Any:
        """Predict on a file, or on an (N, 3) or (N, 6) array. The options are those of `polypc predict`.

        Returns `.label` and `.scores` for a shape, `.labels` (N,) for a segmentation, and `.boxes`, `.scores` and
        `.labels` for a detection, in the cloud's own frame, units and order. A model of one task needs no `task`.
        """
        task = self.tasks[0] if task is None and len(self.tasks) == 1 else str(task)
        check_choice(task, "task", self.tasks)
        placed = PlacedScan(read_cloud(cloud, colour_range, columns), Frame(up, units), name_of(cloud))
        placed.check(self.kinds[task], task)
        return placed.to_user(self.answer(placed, task, every_point))

    def answer(self, placed: PlacedScan, task: str, every_point: bool = False) -> Answer:
        """Return the answer for `placed.cloud`, unchecked and in the project's frame."""
        with seeded_numpy("predict"):
            return self.kinds[task].answer(partial(self, task=task), placed.cloud, every_point)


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
    try:
        model.network.to(device or default_device())
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"The device '{device}' cannot be used: {error}") from error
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
