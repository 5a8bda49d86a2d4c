"""What a kind of task decides. Kinds are registered in mmdet3d's `TASK_UTILS`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from polypc_mmdet3d.datasets.cloud import Cloud
from polypc_mmdet3d.errors import check_count
from polypc_mmdet3d.structures import Answer, Sample

Augment = Callable[[dict[str, Any]], dict[str, Any]]
"""mmdet3d transforms, which pass a dict along."""
Network = Callable[[Tensor], Any]
"""A calibrated subnet: from points (B, N, C) to its head's prediction for each cloud."""
CLOUDS_AT_ONCE = 8
"""Blocks or tiles of a user's scan in one launch."""
MAX_HEIGHT = 12.0


class TaskKind(ABC):
    """Turns a data set's cloud into the network's input, of `num_points` points with `channels` numbers each."""

    channels: int
    least_group_size = 1
    reads_colour = needs_colour = False

    def __init__(self, num_points: int) -> None:
        check_count(num_points, "kind.num_points")
        self.num_points = num_points

    @abstractmethod
    def sample(self, cloud: Cloud, augment: Augment | None) -> Sample:
        """Return a sample to train on, or with no `augment` one to score. Draws from numpy's global stream."""

    def survey(self, clouds: Iterable[Cloud]) -> None:  # noqa: B027
        """Have clouds work out what is too large for each loader process to hold its own copy of."""

    def launches(self, clouds: Sequence[Tensor], batch_size: int) -> Iterator[tuple[Tensor, Any]]:
        """Cut the points of samples to score into inputs of the network, each with a note for `combine`."""
        yield torch.stack(list(clouds)), None

    def combine(self, clouds: Sequence[Tensor], outputs: Iterable[tuple[Any, Any]]) -> list[Any]:
        """From each launch's output and note, return a prediction on the CPU for each sample."""
        return [prediction for output, _ in outputs for prediction in output]

    def predict(self, network: Network, clouds: Sequence[Tensor], batch_size: int) -> list[Any]:
        return self.combine(clouds, ((network(inputs), note) for inputs, note in self.launches(clouds, batch_size)))

    @abstractmethod
    def answer(self, network: Network, cloud: Cloud, every_point: bool = False) -> Answer:
        """Predict on a cloud with no truth, in its own frame. Without `every_point`, a dense one may be thinned."""


class SceneKind(TaskKind):
    """A kind whose clouds are in metres. One that is taller than `max_height` is taken to be in other units."""

    def __init__(self, num_points: int, max_height: float) -> None:
        super().__init__(num_points)
        self.max_height = max_height

    @property
    @abstractmethod
    def window(self) -> float:
        """How wide a part of a scene the network sees at once."""
