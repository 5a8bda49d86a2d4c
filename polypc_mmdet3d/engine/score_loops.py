"""Validation and testing: recalibrate each task's norms for its architecture, then score it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from mmdet3d.registry import LOOPS
from mmengine.runner import BaseLoop, Runner

from polypc_mmdet3d.engine.architectures import choose_architectures
from polypc_mmdet3d.engine.loading import BatchLoader
from polypc_mmdet3d.engine.ranks import unwrap
from polypc_mmdet3d.errors import check_count, check_keys
from polypc_mmdet3d.files import write_json
from polypc_mmdet3d.structures import Sample
from polypc_mmdet3d.tasks.task import Task, build_tasks

METRICS_FILE = "metrics.json"


@dataclass
class _ScoringBatches:
    tasks: Mapping[str, Task]
    split: str
    jobs: list[tuple[str, range]]

    def __call__(self, number: int) -> tuple[str, list[tuple[int, Sample]]]:
        task, indices = self.jobs[number]
        return task, [(index, self.tasks[task].scoring_sample(self.split, index)) for index in indices]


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
        architectures: str = "smallest",
        calibration_groups: int = 16,
    ) -> None:
        check_keys(evaluator, f"{self.split}_evaluator")
        check_count(calibration_groups, f"{self.split}_cfg.calibration_groups")
        self.model, self.calibration_groups = unwrap(runner.model), calibration_groups
        self.tasks = build_tasks(runner.cfg.model.tasks)
        self.architectures = choose_architectures(architectures, self.model.spaces)
        self._sizes = {name: len(task.dataset(self.split)) for name, task in self.tasks.items()}
        jobs = [
            (name, range(size)[start : start + self.tasks[name].group_size])
            for name, size in self._sizes.items()
            for start in range(0, size, self.tasks[name].group_size)
        ][runner.rank :: runner.world_size]
        batches = _ScoringBatches(self.tasks, self.split, jobs)
        super().__init__(runner, BatchLoader(batches, len(jobs), dataloader, f"{self.split}_dataloader"))

    def run(self) -> dict[str, float]:
        runner = self.runner
        runner.call_hook(f"before_{self.split}")
        for name, task in self.tasks.items():
            runner.logger.info(f"Calibrating the norms of {name}")
            if task.train_split in (self.split, f"train{self.split}"):
                runner.logger.warning(f"{name} trains on its '{self.split}' split, so its scores are not held out.")
            batches = map(task.calibration_batch, range(self.calibration_groups))
            self.model.calibrate(batches, name, self.architectures[name])

        runner.call_hook(f"before_{self.split}_epoch")
        metrics = {name: task.build_metric() for name, task in self.tasks.items()}
        for number, (name, samples) in enumerate(self.dataloader.starting_at(0)):
            runner.call_hook(f"before_{self.split}_iter", batch_idx=number, data_batch=samples)
            task, network = (
                self.tasks[name],
                partial(self.model.predict, task=name, architecture=self.architectures[name]),
            )
            predictions = task.kind.predict(network, [sample.points for _, sample in samples], task.group_size)
            metrics[name].process(samples, predictions)
            runner.call_hook(f"after_{self.split}_iter", batch_idx=number, data_batch=samples, outputs=predictions)

        self.scores = {
            key: score for name, metric in metrics.items() for key, score in metric.evaluate(self._sizes[name]).items()
        }
        if runner.rank == 0:
            scored = {name: architecture.to_dict() for name, architecture in self.architectures.items()}
            write_json(
                Path(runner.work_dir, METRICS_FILE), self.scores | {"split": self.split, "architectures": scored}
            )
        runner.call_hook(f"after_{self.split}_epoch", metrics=self.scores)
        runner.call_hook(f"after_{self.split}")
        return self.scores


@LOOPS.register_module()
class MultiTaskValLoop(_ScoreLoop):
    split = "val"


@LOOPS.register_module()
class MultiTaskTestLoop(_ScoreLoop):
    split = "test"
