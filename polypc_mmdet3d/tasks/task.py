"""A task: one entry of `model.tasks`, seen from the side of its data."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from mmdet3d.registry import DATASETS, METRICS, TASK_UTILS, TRANSFORMS
from mmengine.dataset import Compose

from polypc_mmdet3d.datasets.splits import SPLITS
from polypc_mmdet3d.errors import UserError, check_choice, check_count, check_keys
from polypc_mmdet3d.models.polypc import active_tasks
from polypc_mmdet3d.seeding import derive_seed, generator, seeded_numpy
from polypc_mmdet3d.structures import NO_LABEL, Batch, Sample
from polypc_mmdet3d.tasks.kind import TaskKind
from polypc_mmdet3d.upstream.runner import quiet

_REQUIRED = ("kind", "dataset", "batch_size", "group_size", "in_channels", "space", "head", "metric")
_OPTIONAL = ("augment", "max_grad_norm", "train_split", "cost", "phase")


class Task:
    """Every batch is a function of the seed, the task's name, the step and the position, and of nothing else."""

    def __init__(self, name: str, entry: Mapping[str, Any]) -> None:
        self.name, self.entry, self.where = name, entry, f"model.tasks.{name}"
        check_keys(entry, self.where, _REQUIRED, _OPTIONAL)
        self.kind: TaskKind = TASK_UTILS.build(entry["kind"])
        if entry["in_channels"] != self.kind.channels:
            raise UserError(f"'{self.where}.in_channels' must be {self.kind.channels}, which its kind gives.")
        for key in ("batch_size", "group_size"):
            check_count(entry[key], f"{self.where}.{key}", self.kind.least_group_size)
        self.batch_size: int = entry["batch_size"]
        self.group_size: int = min(entry["group_size"], self.batch_size)
        self.groups, left_over = divmod(self.batch_size, self.group_size)
        if left_over:
            raise UserError(f"'{self.where}.batch_size' must be a multiple of its group_size, {self.group_size}.")
        self.max_grad_norm: float | None = entry.get("max_grad_norm")
        self.cost: float = entry.get("cost", 1)
        if not self.cost > 0:
            raise UserError(f"'{self.where}.cost' must be positive, but is {self.cost}.")
        self.train_split: str = entry.get("train_split", "train")
        check_choice(self.train_split, f"{self.where}.train_split", SPLITS)
        self.augment = Compose([TRANSFORMS.build(transform) for transform in entry.get("augment", [])])
        self._datasets: dict[str, Any] = {}

    def dataset(self, split: str) -> Any:
        if split not in self._datasets:
            with quiet():
                dataset = DATASETS.build(self.entry["dataset"], default_args={"split": split})
            if not len(dataset):
                raise UserError(f"The '{split}' split of '{self.where}.dataset' is empty. Prepare more data.")
            self._datasets[split] = dataset
        return self._datasets[split]

    def classes(self, split: str) -> tuple[str, ...]:
        return tuple(self.dataset(split).metainfo["classes"])

    def scoring_batches(self, split: str) -> list[range]:
        size = len(self.dataset(split))
        return [range(size)[start : start + self.group_size] for start in range(0, size, self.group_size)]

    def build_metric(self, split: str) -> Any:
        metric = METRICS.build(self.entry["metric"], default_args={"prefix": self.name})
        metric.dataset_meta = {"classes": self.classes(split)}
        return metric

    def survey(self) -> None:
        """Call before starting loader processes, so that they share the result."""
        dataset = self.dataset(self.train_split)
        self.kind.survey(dataset[index] for index in range(len(dataset)))

    def training_batch(self, seed: int, step: int, groups: range) -> Batch:
        """Return these groups of the global batch at `step`."""
        samples = []
        for position in range(groups.start * self.group_size, groups.stop * self.group_size):
            epoch, place = divmod(step * self.batch_size + position, len(self._epoch))
            index = self._epoch[_shuffled(len(self._epoch), seed, self.name, epoch)[place]]
            with seeded_numpy(seed, self.name, step, position):
                samples.append(self._sample(self.train_split, int(index), self.augment))
        return Batch.collate(samples, [derive_seed(seed, self.name, step, "group", group) for group in groups])

    def calibration_batch(self, number: int) -> Batch:
        """Return one of a fixed sequence of training groups, the same for every run."""
        step, group = divmod(number, self.groups)
        return self.training_batch(-1, step, range(group, group + 1))

    def scoring_sample(self, split: str, index: int) -> Sample:
        with seeded_numpy(split, index):
            return self._sample(split, index, None)

    @cached_property
    def _epoch(self) -> np.ndarray:
        """The items of one pass. A data set with `repeats` has each item that many times."""
        dataset = self.dataset(self.train_split)
        return np.repeat(np.arange(len(dataset)), getattr(dataset, "repeats", 1))

    def _sample(self, split: str, index: int, augment: Compose | None) -> Sample:
        item = f"Item {index} in the '{split}' split of '{self.where}.dataset'"
        sample = self.kind.sample(self.dataset(split)[index], augment)
        labels = sample.labels.numpy()
        if ((labels < NO_LABEL) | (labels >= len(self.classes(split)))).any():
            raise UserError(f"{item} has a label outside its {len(self.classes(split))} classes. Mend the data.")
        return sample


def build_tasks(entries: Mapping[str, Any]) -> dict[str, Task]:
    return {name: Task(name, entry) for name, entry in active_tasks(entries).items()}


@lru_cache(maxsize=32)
def _shuffled(size: int, *keys: int | str) -> np.ndarray:
    return generator("order", *keys).permutation(size)
