"""Weight entanglement: one corner of each weight is stored once for all tasks, and each task owns the rest."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import torch
from mmdet3d.registry import MODELS
from torch import Tensor, nn

from polypc_mmdet3d.models.layers import Context, Usage, initial_weight
from polypc_mmdet3d.ops.layers.norm import Norm

Shape = tuple[int, int]


def task_key(task: str) -> str:
    """Keeps a task called `train` or `keys` from hiding a module's attribute."""
    return f"task_{task}"


class EntangledMatrix(nn.Module):
    """One matrix for each task, in three pieces of which only `shared` is common to them::

        shared | right
        ---------------
            below

    `extents` holds each task's largest shape. A task narrower than `corner` uses its overlap with it.
    """

    def __init__(self, corner: Shape, extents: Mapping[str, Shape], initial: Callable[[int, int], Tensor]) -> None:
        super().__init__()
        self.corner = corner
        self.shared = nn.Parameter(initial(*corner)) if all(corner) else None
        self.right, self.below = nn.ParameterDict(), nn.ParameterDict()
        for task, extent in extents.items():
            for pieces, shape in zip((self.right, self.below), self._split(*extent)[1:], strict=True):
                if all(shape):
                    pieces[task_key(task)] = nn.Parameter(initial(*shape))

    def matrix(self, task: str, rows: int, columns: int) -> Tensor:
        """Return the task's `[:rows, :columns]`."""
        shared, right, below = (usage and usage.part for usage in self._pieces(task, rows, columns))
        return _join(_join(shared, right, 1), below, 0)  # type: ignore[return-value]

    def usage(self, task: str, rows: int, columns: int) -> Iterator[Usage]:
        return filter(None, self._pieces(task, rows, columns))

    def _pieces(self, task: str, rows: int, columns: int) -> list[Usage | None]:
        shared, right, below = self._split(rows, columns)
        return [
            Usage(self.shared, *shared) if self.shared is not None else None,
            Usage(self.right[task_key(task)], *right) if all(right) else None,
            Usage(self.below[task_key(task)], *below) if all(below) else None,
        ]

    def _split(self, rows: int, columns: int) -> tuple[Shape, Shape, Shape]:
        top, left = min(rows, self.corner[0]), min(columns, self.corner[1])
        return (top, left), (top, columns - left), (rows - top, columns)


@MODELS.register_module()
class EntangledConv(EntangledMatrix):
    """A 1×1 convolution without bias on channels-last features. Shapes are (outputs, inputs)."""

    def __init__(self, corner: Shape, extents: Mapping[str, Shape]) -> None:
        super().__init__(corner, extents, partial(initial_weight, fan_in=max(inputs for _, inputs in extents.values())))

    def forward(self, features: Tensor, outputs: int, task: str) -> Tensor:
        return nn.functional.linear(features, self.matrix(task, outputs, features.shape[-1]))


class EntangledNorm(EntangledMatrix):
    """Batch norm whose scale and shift, the two columns of its matrix, are entangled. Statistics are private."""

    def __init__(self, corner: int, extents: Mapping[str, int], initial_scale: float = 1.0) -> None:
        super().__init__(
            (corner, 2),
            {task: (width, 2) for task, width in extents.items()},
            lambda rows, _: torch.tensor([initial_scale, 0.0]).repeat(rows, 1),
        )
        self.statistics = nn.Module()
        for task, width in extents.items():
            self.statistics.register_buffer(task_key(task), torch.stack([torch.zeros(width), torch.ones(width)]))

    def forward(self, width: int, context: Context) -> Norm:
        statistics = getattr(self.statistics, task_key(context.task))
        weight, bias = self.matrix(context.task, width, 2).T.contiguous()
        return Norm(weight, bias, statistics[0, :width], statistics[1, :width], context.mode, context.calibrated_groups)


def _join(first: Tensor | None, second: Tensor | None, axis: int) -> Tensor | None:
    return second if first is None else first if second is None else torch.cat([first, second], axis)
