"""What passes between data, model and metrics. Boxes are mmdet3d depth boxes: bottom centre, size, yaw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

NO_LABEL = -1


class Sample(NamedTuple):
    """One cloud and its truth."""

    points: Tensor
    """(N, C) float32, xyz first."""
    labels: Tensor
    """(L,) int64: one for a shape, one for each point of a segmentation, or one for each box."""
    boxes: Tensor = torch.zeros(0, 7)
    """(T, 7), empty outside detection."""


class Detections(NamedTuple):
    """The boxes found in one scene: (P, 7), (P,) and (P,)."""

    boxes: Tensor
    scores: Tensor
    labels: Tensor


class ShapeLabel(NamedTuple):
    label: int
    scores: np.ndarray


class PointLabels(NamedTuple):
    labels: np.ndarray


class FoundBoxes(NamedTuple):
    """Best first."""

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray

    def above(self, score: float) -> "FoundBoxes":
        return FoundBoxes(*(values[self.scores >= score] for values in self))


Answer = ShapeLabel | PointLabels | FoundBoxes
"""What a user gets for one cloud. Writers and pictures know these three."""


@dataclass(frozen=True)
class Batch:
    """Whole groups of one task's samples, group after group. Short rows of labels are padded with `NO_LABEL`."""

    points: Tensor
    labels: Tensor
    boxes: Tensor
    seeds: tuple[int, ...]
    """One for each group, for its dropout."""

    @classmethod
    def collate(cls, samples: Sequence[Sample], seeds: Sequence[int]) -> Self:
        return cls(
            torch.stack([sample.points for sample in samples]),
            pad_sequence([sample.labels for sample in samples], batch_first=True, padding_value=NO_LABEL),
            pad_sequence([sample.boxes for sample in samples], batch_first=True),
            tuple(seeds),
        )

    def groups(self, start: int, stop: int) -> Self:
        size = len(self.points) // len(self.seeds)
        rows = slice(start * size, stop * size)
        return type(self)(self.points[rows], self.labels[rows], self.boxes[rows], self.seeds[start:stop])

    def to(self, device: torch.device) -> Self:
        return self._with(lambda tensor: tensor.to(device, non_blocking=True))

    def pin_memory(self) -> Self:
        return self._with(Tensor.pin_memory)

    def _with(self, change: Callable[[Tensor], Tensor]) -> Self:
        return type(self)(change(self.points), change(self.labels), change(self.boxes), self.seeds)
