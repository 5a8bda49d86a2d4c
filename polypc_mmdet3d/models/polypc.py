"""The supernet: a private pre-layer and head for each task round one entangled backbone."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModel
from torch import Tensor, nn

from polypc_mmdet3d.errors import UserError, check_choice, check_count, check_keys
from polypc_mmdet3d.models.entangled import EntangledMatrix, task_key
from polypc_mmdet3d.models.geometry import Clouds
from polypc_mmdet3d.models.heads.base import Head
from polypc_mmdet3d.models.layers import MLP, Context, Level, Usage, weight_count
from polypc_mmdet3d.models.space import Architecture, Space
from polypc_mmdet3d.ops.backends import has_bf16
from polypc_mmdet3d.ops.layers.norm import Mode
from polypc_mmdet3d.structures import Batch


@MODELS.register_module()
class PolyPC(BaseModel):
    """Of each entry of `tasks` it reads `in_channels`, `space`, `head` and `phase`; the loops read the rest.

    Tasks of phase 0 found the supernet and fix its corners, unless the spaces of the `founders` are given. Only tasks
    of the latest phase learn, and after phase 0 the shared weights are frozen.

    `precision` is that of features: `fp32`, `bf16`, or `auto` for bf16 on GPUs that have it. Without `fused`, the
    layers run in plain torch.
    """

    def __init__(
        self,
        tasks: Mapping[str, Any],
        backbone: Mapping[str, Any],
        precision: str = "auto",
        fused: bool = True,
        founders: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        super().__init__()
        check_choice(precision, "model.precision", ("auto", "fp32", "bf16"))
        self.precision, self.fused = precision, fused
        tasks = active_tasks(tasks)
        self.spaces, self.phases = {}, {task: entry.get("phase", 0) for task, entry in tasks.items()}
        for task, entry in tasks.items():
            check_count(self.phases[task], f"model.tasks.{task}.phase", least=0)
            self.spaces[task] = Space.from_config(entry["space"], f"model.tasks.{task}.space")
        self.learning = learning_tasks(tasks)
        self.founders = list(map(Space.from_config, founders)) or [
            self.spaces[task] for task in tasks if not self.phases[task]
        ]
        check_keys(backbone, "model.backbone", ["type"], ["in_channels", "layer", "se", "corner_scale"])
        self.backbone = MODELS.build(backbone, default_args={"spaces": self.spaces, "founders": self.founders})
        self.pre_layers, self.heads = nn.ModuleDict(), nn.ModuleDict()
        for task, entry in tasks.items():
            check_count(entry["in_channels"], f"model.tasks.{task}.in_channels", least=3)
            self.pre_layers[task_key(task)] = MLP([entry["in_channels"], self.backbone.in_channels])
            widths = self.spaces[task].largest.widths
            self.heads[task_key(task)] = MODELS.build(entry["head"], default_args={"widths": widths})
        self.calibrated: dict[str, Architecture] = {}
        """The architecture that each task's norm statistics belong to."""
        self.searched: set[str] = set()
        """The tasks whose calibrated architecture a search chose."""
        self.classes: dict[str, tuple[str, ...]] = {}

    def init_weights(self) -> None:
        """Layers initialise themselves when built."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def forward(self, batch: Batch, task: str, architecture: Architecture, mode: str = "loss") -> Any:
        """mmengine's entry point, to `losses` or `predict`."""
        check_choice(mode, "mode", ("loss", "predict"))
        if mode == "loss":
            return self.losses(batch, task, architecture)
        return self.predict(batch.points, task, architecture)

    def losses(self, batch: Batch, task: str, architecture: Architecture) -> dict[str, Tensor]:
        """Return the terms of the task's loss, each a mean over the batch's groups."""
        self._forget_calibration(self.learning)
        context = self._context(task, "train", seeds=batch.seeds)
        return self.head(task).losses(self.levels(Clouds(batch.points), architecture, context), batch, context)

    @torch.no_grad()
    def calibrate(self, batches: Iterable[Batch | Clouds], task: str, architecture: Architecture) -> None:
        """Set the statistics of all the task's norms to their mean over the groups of `batches`."""
        self._forget_calibration([task])
        seen = 0
        for batch in batches:
            clouds = batch if isinstance(batch, Clouds) else Clouds(batch.points.to(self.device), len(batch.seeds))
            context = self._context(task, "calibrate", seeds=(0,) * clouds.groups, calibrated_groups=seen)
            self.head(task)(self.levels(clouds, architecture, context), context)
            seen += context.groups
        if seen:
            self.calibrated[task] = architecture

    def predict(self, points: Tensor | Clouds, task: str, architecture: Architecture) -> Any:
        """Return what the task's head predicts for `points` (B, N, C)."""
        return self.subnet(task, architecture)(points)

    def subnet(self, task: str, architecture: Architecture) -> Callable[[Tensor | Clouds], Any]:
        """Return `predict` for many batches. It keeps its weights and folded norms, so drop it if they change."""
        if self.calibrated.get(task) != architecture:
            raise RuntimeError(f"The norms of '{task}' are not calibrated for this architecture. Call calibrate first.")
        context, head, device = self._context(task, "predict", memo={}), self.head(task), self.device

        @torch.no_grad()
        def predict(points: Tensor | Clouds) -> Any:
            clouds = points if isinstance(points, Clouds) else Clouds(points.to(device))
            return head.predict(self.levels(clouds, architecture, context), context)

        return predict

    def head(self, task: str) -> Head:
        return self.heads[task_key(task)]  # type: ignore[return-value]

    def shared_parameters(self) -> list[nn.Parameter]:
        matrices = (module for module in self.backbone.modules() if isinstance(module, EntangledMatrix))
        return [matrix.shared for matrix in matrices if matrix.shared is not None]

    def private_parameters(self, task: str) -> list[nn.Parameter]:
        return [parameter for name, parameter in self.named_parameters() if task_key(task) in name.split(".")]

    def usage(self, task: str, architecture: Architecture) -> list[Usage]:
        """List every element that the subnet reads. A parameter counts as a matrix with its first axis for rows."""
        head = self.head(task)
        whole = [*self.pre_layers[task_key(task)].parameters(), *head.parameters()]
        usages = {parameter: Usage(parameter, len(parameter), parameter[0].numel()) for parameter in whole}
        for usage in (*head.usage(architecture.widths), *self.backbone.usage(task, architecture)):
            usages[usage.parameter] = usage
        return list(usages.values())

    def trained_usage(self, task: str, architecture: Architecture) -> list[Usage]:
        """What a step on the subnet may change."""
        frozen = set(self.shared_parameters() if self.phases[task] else ())
        return [usage for usage in self.usage(task, architecture) if usage.parameter not in frozen]

    def multiply_adds(self, task: str, architecture: Architecture, points: int) -> int:
        """The paper's FLOPs for a cloud of `points`: those of the linear maps as plainly written, padding and all."""
        stages = sum(
            layer.rows * layer.outputs * layer.inputs
            for table in self.backbone.tables(architecture)
            for layer in table.values()
        )
        each_point = weight_count(self.pre_layers[task_key(task)]) + self.backbone.in_channels * architecture.stem
        sizes = [points, *(stage.centres for stage in architecture.stages)]
        return points * each_point + stages + self.head(task).multiply_adds(sizes, architecture.widths)

    def levels(self, clouds: Clouds, architecture: Architecture, context: Context) -> list[Level]:
        """Run the pre-layer and the backbone."""
        features = self.pre_layers[task_key(context.task)](context.points(clouds.points), context)
        if context.dtype != clouds.points.dtype:
            features = context.points(features.tensor().to(context.dtype))
        return self.backbone(clouds.geometry, features, architecture, context)

    def _forget_calibration(self, tasks: Sequence[str]) -> None:
        for task in tasks:
            self.calibrated.pop(task, None)
            self.searched.discard(task)

    def _context(self, task: str, mode: Mode, **settings: Any) -> Context:
        low = self.precision == "bf16" or (self.precision == "auto" and has_bf16(self.device))
        return Context(task, mode, dtype=torch.bfloat16 if low else torch.float32, fused=self.fused, **settings)


def learning_tasks(tasks: Mapping[str, Any]) -> list[str]:
    """Name the tasks of the latest phase."""
    phases = {name: entry.get("phase", 0) for name, entry in active_tasks(tasks).items()}
    return [name for name, phase in phases.items() if phase == max(phases.values())]


def active_tasks(tasks: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the entries that a config has set to None."""
    active = {name: entry for name, entry in tasks.items() if entry is not None}
    if not active:
        raise UserError("'model.tasks' holds no task. Add at least one.")
    for name in active:
        if not re.fullmatch(r"[\w-]+", name):
            raise UserError(f"The task name {name!r} in 'model.tasks' may hold only letters, digits, '_' and '-'.")
    return active
