"""All of a supernet's weights in one flat tensor, and all tasks' gradients in another."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn

from polypc_mmdet3d.models.layers import Usage
from polypc_mmdet3d.models.polypc import PolyPC


class FlatLayout:
    """Makes the model's parameters views of `weights`: the shared ones, then the private ones of each task that learns.

    A per-task buffer, of gradients or of masks, holds each task's values for the shared elements, then the private
    elements as in `weights`.
    """

    def __init__(self, model: PolyPC) -> None:
        self.tasks = model.learning
        self._shared = model.shared_parameters()
        self._private = {task: model.private_parameters(task) for task in self.tasks}
        self._sizes = [sum(map(torch.numel, part)) for part in (self._shared, *self._private.values())]
        parameters = [*self._shared, *(parameter for part in self._private.values() for parameter in part)]
        self.weights = nn.Parameter(torch.cat([parameter.detach().flatten() for parameter in parameters]))
        for parameter, view in _views(self.weights.detach(), parameters).items():
            parameter.data = view
        self.buffer_size = len(self.tasks) * self._sizes[0] + sum(self._sizes[1:])

    def shared(self, buffer: Tensor) -> Tensor:
        """(K, shared elements)."""
        return buffer[: len(self.tasks) * self._sizes[0]].view(len(self.tasks), -1)

    def private(self, buffer: Tensor) -> Sequence[Tensor]:
        return buffer[len(self.tasks) * self._sizes[0] : self.buffer_size].split(self._sizes[1:])

    def views(self, buffer: Tensor) -> dict[str, dict[nn.Parameter, Tensor]]:
        """For each task, the place in `buffer` of each parameter that it can reach."""
        parts = zip(self.tasks, self.shared(buffer), self.private(buffer), strict=True)
        return {task: _views(shared, self._shared) | _views(own, self._private[task]) for task, shared, own in parts}


def mark(views: dict[nn.Parameter, Tensor], usages: Iterable[Usage]) -> None:
    """Set a task's mask where its architecture reads."""
    for parameter, rows, columns in usages:
        views[parameter].view(len(parameter), -1)[:rows, :columns] = True


def _views(flat: Tensor, parameters: Sequence[nn.Parameter]) -> dict[nn.Parameter, Tensor]:
    starts = accumulate(map(torch.numel, parameters), initial=0)
    return {
        each: flat[start : start + each.numel()].view_as(each) for each, start in zip(parameters, starts, strict=False)
    }
