"""Validation and testing: recalibrate each task's norms for its architecture, then score it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmdet3d.registry import LOOPS
from mmengine.runner import BaseLoop, Runner

from polypc_mmdet3d.engine.architectures import Choice, choose_architectures
from polypc_mmdet3d.engine.loading import BatchLoader
from polypc_mmdet3d.engine.ranks import unwrap
from polypc_mmdet3d.errors import UserError, check_count, check_keys
from polypc_mmdet3d.files import write_json
from polypc_mmdet3d.models.polypc import PolyPC
from polypc_mmdet3d.models.space import Architecture
from polypc_mmdet3d.structures import Sample
from polypc_mmdet3d.tasks.task import Task, build_tasks

METRICS_FILE = "metrics.json"
CALIBRATION_GROUPS = 16


@dataclass
class _ScoringBatches:
    tasks: Mapping[str, Task]
    split: str
    jobs: list[tuple[str, range]]

    def __call__(self, number: int) -> tuple[str, list[tuple[int, Sample]]]:
        task, indices = self.jobs[number]
        return task, [(index, self.tasks[task].scoring_sample(self.split, index)) for index in indices]


def calibrate(model: PolyPC, task: Task, architecture: Architecture, groups: int) -> None:
    """Statistics that a checkpoint holds for this architecture are kept, and then no training data is read."""
    if model.calibrated.get(task.name) != architecture:
        model.calibrate(map(task.calibration_batch, range(groups)), task.name, architecture)


class _ScoreLoop(BaseLoop):
    """Scores `architectures`, after calibrating on `calibration_groups` groups of training data.

    Every rank calibrates on the same groups, and ranks share out fixed batches, so their number changes nothing.
    """

    split: str

    def __init__(
        self,
        runner: Runner,
        dataloader: dict[str, Any],
        evaluator: dict[str, Any],
        architectures: Choice | None = None,
        calibration_groups: int = CALIBRATION_GROUPS,
    ) -> None:
        check_keys(evaluator, f"{self.split}_evaluator")
        check_count(calibration_groups, f"{self.split}_cfg.calibration_groups")
        self._runner, self.model, self.calibration_groups = runner, unwrap(runner.model), calibration_groups
        self._choice = architectures or runner.cfg.get("architectures")
        self.tasks = {name: task for name, task in build_tasks(runner.cfg.model.tasks).items() if self._is_scored(task)}
        jobs = [(name, batch) for name, task in self.tasks.items() for batch in task.scoring_batches(self.split)]
        batches = _ScoringBatches(self.tasks, self.split, jobs[runner.rank :: runner.world_size])
        super().__init__(runner, BatchLoader(batches, len(batches.jobs), dataloader, f"{self.split}_dataloader"))

    def run(self) -> dict[str, float]:
        runner, architectures = self.runner, choose_architectures(self._choice, self.model)
        runner.call_hook(f"before_{self.split}")
        for name, task in self.tasks.items():
            if task.train_split in (self.split, f"train{self.split}"):
                runner.logger.warning(f"{name} trains on its '{self.split}' split, so its scores are not held out.")
            calibrate(self.model, task, architectures[name], self.calibration_groups)

        runner.call_hook(f"before_{self.split}_epoch")
        subnets = {name: self.model.subnet(name, architectures[name]) for name in self.tasks}
        metrics = {name: task.build_metric(self.split) for name, task in self.tasks.items()}
        for number, (name, samples) in enumerate(self.dataloader.starting_at(0)):
            runner.call_hook(f"before_{self.split}_iter", batch_idx=number, data_batch=samples)
            clouds = [sample.points for _, sample in samples]
            predictions = self.tasks[name].kind.predict(subnets[name], clouds, self.tasks[name].group_size)
            metrics[name].process(samples, predictions)
            runner.call_hook(f"after_{self.split}_iter", batch_idx=number, data_batch=samples, outputs=predictions)

        self.scores: dict[str, float] = {}
        for name, metric in metrics.items():
            self.scores |= metric.evaluate(len(self.tasks[name].dataset(self.split)))
        if len(metrics) > 1:
            self.scores["S-Score"] = sum(self.scores[f"{name}/{metric.primary}"] for name, metric in metrics.items())
        if runner.rank == 0:
            scored: dict[str, Any] = {
                "split": self.split,
                "architectures": {name: architectures[name].to_dict() for name in self.tasks},
            }
            variants = {name: task.dataset(self.split).metainfo.get("variant") for name, task in self.tasks.items()}
            scored |= {f"{name}/variant": variant for name, variant in variants.items() if variant}
            write_json(Path(runner.work_dir, METRICS_FILE), self.scores | scored)
        runner.call_hook(f"after_{self.split}_epoch", metrics=self.scores)
        runner.call_hook(f"after_{self.split}")
        return self.scores

    def _is_scored(self, task: Task) -> bool:
        return task.name in self.model.learning


@LOOPS.register_module()
class MultiTaskValLoop(_ScoreLoop):
    split = "val"


@LOOPS.register_module()
class MultiTaskTestLoop(_ScoreLoop):
    """Scores frozen tasks too, if their data is there."""

    split = "test"

    def _is_scored(self, task: Task) -> bool:
        try:
            return super()._is_scored(task) or bool(task.dataset(self.split))
        except UserError as error:
            self.runner.logger.warning(f"The frozen task {task.name} is not scored. {error}")
            return False
