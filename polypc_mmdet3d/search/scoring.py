"""Scoring many architectures of one task on its held-out split."""

import statistics
import time
from functools import cached_property
from typing import Any

import torch

from polypc_mmdet3d.models.geometry import Clouds
from polypc_mmdet3d.models.polypc import PolyPC
from polypc_mmdet3d.models.space import Architecture
from polypc_mmdet3d.search.settings import Settings
from polypc_mmdet3d.tasks.task import Task

_MOST_BYTES_OF_BALLS = 2**31


class Scorer:
    """Gives the score that validation would. It loads, cuts, samples and groups the clouds once for all candidates."""

    def __init__(self, model: PolyPC, task: Task, settings: Settings, split: str = "val") -> None:
        self.model, self.task, self.settings, self.split = model, task, settings, split
        self._metric = task.build_metric(split)
        self.score_name: str = self._metric.steadier or self._metric.primary

    def calibrate(self, architecture: Architecture) -> None:
        self.model.calibrate(self._calibration, self.task.name, architecture)

    def score(self, architecture: Architecture) -> float:
        self.calibrate(architecture)
        return self.score_as_calibrated(architecture)

    def score_as_calibrated(self, architecture: Architecture) -> float:
        subnet, held = self.model.subnet(self.task.name, architecture), 0
        summaries: list[Any] = []
        for samples, launches in self._batches:
            outputs = ((subnet(clouds), note) for clouds, note in launches)
            predictions = self.task.kind.combine([sample.points for sample in samples], outputs)
            summaries += map(self._metric.summarise, samples, predictions)
            for clouds, _ in launches:
                held += clouds.geometry.nbytes
                if held > _MOST_BYTES_OF_BALLS:
                    clouds.geometry.forget_balls()
        return float(self._metric.compute_metrics(summaries)[self.score_name])

    def latency_ms(self, architecture: Architecture) -> float:
        """The median time to predict on one cloud here, its geometry included."""
        self.model.calibrate(self._calibration[:1], self.task.name, architecture)
        subnet, points, times = self.model.subnet(self.task.name, architecture), self._calibration[0].points[:1], []
        for _ in range(7):
            start = time.perf_counter()
            subnet(points)
            if points.is_cuda:
                torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        return 1e3 * statistics.median(times[2:])

    def release(self) -> None:
        """Free the held-out clouds."""
        vars(self).pop("_batches", None)

    @cached_property
    def _calibration(self) -> list[Clouds]:
        batches = map(self.task.calibration_batch, range(self.settings.calibration_groups))
        return [Clouds(batch.points.to(self.model.device)) for batch in batches]

    @cached_property
    def _batches(self) -> list[tuple[list, list]]:
        batches, kept = self.task.scoring_batches(self.split), []
        count = min(len(batches), self.settings.max_batches or len(batches))
        for number in range(count):
            samples = [self.task.scoring_sample(self.split, index) for index in batches[number * len(batches) // count]]
            launches = self.task.kind.launches([sample.points for sample in samples], self.task.group_size)
            kept.append((samples, [(Clouds(inputs.to(self.model.device)), note) for inputs, note in launches]))
        return kept
