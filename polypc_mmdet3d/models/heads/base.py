"""What the supernet asks of a head."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from torch import Tensor, nn
from torch.nn import functional

from polypc_mmdet3d.models.layers import Context, Level, Usage
from polypc_mmdet3d.structures import NO_LABEL, Batch


class Head(nn.Module, ABC):
    """Built with `widths`, the most channels that each level can have; called with the levels and the context."""

    num_classes: int

    @abstractmethod
    def losses(self, levels: Sequence[Level], batch: Batch, context: Context) -> dict[str, Tensor]:
        """Return named terms, each a mean over groups, that add up to the task's loss."""

    @abstractmethod
    def predict(self, levels: Sequence[Level], context: Context) -> Any:
        """Return something with one entry for each cloud."""

    @abstractmethod
    def outputs(self, levels: Sequence[Level], context: Context) -> dict[str, Tensor]:
        """Return the part of `predict` that has fixed shapes, by the names that it has in an ONNX graph."""

    @abstractmethod
    def usage(self, widths: Sequence[int]) -> Iterator[Usage]:
        """List the parameters of which levels of these widths use only a part."""

    @abstractmethod
    def multiply_adds(self, sizes: Sequence[int], widths: Sequence[int]) -> int:
        """Count those of the linear maps for one cloud, whose levels have `sizes` points, as if plainly written."""


class LabelHead(Head):
    """A head whose forward gives logits (B, ..., classes), trained by cross-entropy."""

    def __init__(self, num_classes: int, label_smoothing: float) -> None:
        super().__init__()
        self.num_classes, self.label_smoothing = num_classes, label_smoothing

    def losses(self, levels: Sequence[Level], batch: Batch, context: Context) -> dict[str, Tensor]:
        each = functional.cross_entropy(
            self(levels, context).flatten(0, -2),
            batch.labels.flatten(),
            ignore_index=NO_LABEL,
            reduction="none",
            label_smoothing=self.label_smoothing,
        )
        return {"cross_entropy": (each * group_shares(batch.labels != NO_LABEL, context).flatten()).sum()}

    def predict(self, levels: Sequence[Level], context: Context) -> Tensor:
        """Return the probability of each class."""
        return self(levels, context).softmax(-1)

    def outputs(self, levels: Sequence[Level], context: Context) -> dict[str, Tensor]:
        return {"scores": self.predict(levels, context)}


def group_shares(counted: Tensor, context: Context) -> Tensor:
    """Weights that turn a sum into the mean, over groups, of each group's mean where `counted` is set."""
    by_group = counted.reshape(context.groups, -1).float()
    return (by_group / (by_group.sum(1, keepdim=True).clamp(min=1) * context.groups)).view(counted.shape)
