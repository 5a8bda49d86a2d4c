"""Batch norm with each group's own statistics."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

Mode = Literal["train", "calibrate", "predict"]
"""`train` stores no statistics. `calibrate` averages each group's into the stored ones, which `predict` uses."""
_EPSILON = 1e-5


class Norm(NamedTuple):
    weight: Tensor
    bias: Tensor
    mean: Tensor
    variance: Tensor
    mode: Mode
    calibrated_groups: int = 0
    """How many groups the stored statistics are the mean of so far."""

    def apply(self, features: Tensor, groups: int) -> Tensor:
        """Normalise over all but the last axis."""
        rows, live = features.flatten(0, -2), self.mode != "predict"
        mean, variance = (None, None) if self.mode == "train" else (self.mean, self.variance)
        parts = [
            functional.batch_norm(part, mean, variance, self.weight, self.bias, live, 1 / count, _EPSILON)
            for count, part in enumerate(
                rows.chunk(groups) if live and groups > 1 else [rows], self.calibrated_groups + 1
            )
        ]
        return (torch.cat(parts) if len(parts) > 1 else parts[0]).view_as(features)

    def affine(self, moments: Tensor | None, offset: Tensor | None) -> Tensor:
        """Return the same as a scale and a shift, (G, 2, C), for values that still lack `offset`, a layer's bias.

        `moments` (G, 2, C) are their mean and mean square. Prediction needs none, and gives one group.
        """
        if moments is None:
            mean, variance = (self.mean if offset is None else self.mean - offset)[None], self.variance[None]
        else:
            mean, variance = _mean_and_variance(moments)
        scale = self.weight * (variance + _EPSILON).rsqrt()
        return torch.stack([scale, torch.addcmul(self.bias, mean, scale, value=-1)], 1)

    def record(self, moments: Tensor, offset: Tensor | None, count: int) -> None:
        """Calibrate on groups of `count` values each."""
        mean, variance = _mean_and_variance(moments.detach())
        share = len(moments) / (self.calibrated_groups + len(moments))
        self.mean.lerp_(mean.mean(0) + (0 if offset is None else offset.detach()), share)
        self.variance.lerp_(variance.mean(0) * (count / max(1, count - 1)), share)


def _mean_and_variance(moments: Tensor) -> tuple[Tensor, Tensor]:
    mean, square = moments.unbind(1)
    return mean.float(), torch.addcmul(square, mean, mean, value=-1).clamp(min=0).float()
