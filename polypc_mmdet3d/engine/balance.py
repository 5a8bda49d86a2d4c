"""Task-prioritised gradient balance, equations 2 to 10. Losses are (K,); gradients are (K, shared elements)."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from mmdet3d.registry import TASK_UTILS
from torch import Tensor

LEAST_LOSS = 1e-12


class Weighting(NamedTuple):
    weights: Tensor
    priorities: Tensor
    hardest: int | None

    @classmethod
    def even(cls, tasks: int) -> "Weighting":
        return cls(torch.ones(tasks), torch.ones(tasks), None)


@TASK_UTILS.register_module()
@dataclass(frozen=True)
class MagnitudeHomogenisation:
    """GMH: weights for an epoch, from the mean losses of the last epoch and of the one before it."""

    alpha: float = 1.0
    temperature: float = 2.0

    def __call__(self, last: Tensor, before: Tensor) -> Weighting:
        tasks, last, before = len(last), last.clamp(min=LEAST_LOSS), before.clamp(min=LEAST_LOSS)
        rates = ((last / before) / (last.sum() / before.sum())) ** self.alpha  # equation 2
        priorities = tasks * (rates / self.temperature).softmax(0)  # equation 3
        equalising = last.sum() / (tasks * last)  # equation 5
        return Weighting(priorities * equalising, priorities, int(rates.argmax()))  # equation 6


@TASK_UTILS.register_module()
class DirectionHomogenisation:
    """GDH: drop each component whose sign is not the hardest task's, then average."""

    def __call__(self, gradients: Tensor, sampled: Tensor, hardest: int | None, seed: int) -> Tensor:
        if hardest is not None:
            agrees = gradients.sign() == gradients[hardest].sign()  # equation 8
            gradients = gradients * (agrees | ~sampled[hardest])  # equation 9
        return gradients.mean(0)  # equation 10


def sign_conflict(gradients: Tensor, sampled: Tensor) -> Tensor:
    """Of the elements that several tasks sampled, the share that they pull both ways."""
    opposed = (gradients.amax(0) > 0) & (gradients.amin(0) < 0)
    return opposed.sum() / (sampled.sum(0, dtype=torch.int16) > 1).sum().clamp(min=1)
