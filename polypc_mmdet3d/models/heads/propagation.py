"""PointNet++'s feature propagation, from the last level back to finer ones."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from torch import Tensor, nn

from polypc_mmdet3d import ops
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.models.layers import MLP, Context, Level, SlicedLinear, Usage, weight_count


class _Step(nn.Module):
    """Interpolate, join the finer level's features, and apply an MLP, whose first map runs before interpolating."""

    def __init__(self, coarse_width: int, fine_width: int | None, channels: Sequence[int]) -> None:
        super().__init__()
        self.from_coarse = SlicedLinear(coarse_width, channels[0])
        self.from_fine = SlicedLinear(fine_width, channels[0]) if fine_width else None
        self.norm = nn.BatchNorm1d(channels[0])
        self.mlp = MLP(channels)

    def forward(self, coarse: Level, fine: Level, context: Context) -> Level:
        index, weights = fine.geometry.interpolation(fine.centres, coarse.centres)
        features: Tensor = ops.three_interpolate(self.from_coarse(coarse.features), index, weights)
        if self.from_fine is not None:
            features = features + self.from_fine(fine.features)
        return fine._replace(features=self.mlp(context.activated(features, self.norm), context))


class FeaturePropagation(nn.Module):
    """Goes up one level for each entry of `channels`. As in `PointNet2Head`, the input level gives no features."""

    def __init__(self, widths: Sequence[int], channels: Sequence[Sequence[int]]) -> None:
        super().__init__()
        if not 0 < len(channels) < len(widths):
            raise UserError(f"A head's 'fp_channels' has {len(channels)} entries. Give 1 to {len(widths) - 1}.")
        coarse = [widths[-1], *(step[-1] for step in channels)]
        self.steps: Any = nn.ModuleList(map(_Step, coarse, [*widths[-2:0:-1], None], channels))

    def forward(self, levels: Sequence[Level], context: Context) -> Level:
        return deque(self.ascend(levels, context), maxlen=1)[0]

    def ascend(self, levels: Sequence[Level], context: Context) -> Iterator[Level]:
        level = levels[-1]
        for step, fine in zip(self.steps, levels[-2::-1], strict=False):
            yield (level := step(level, fine, context))

    def usage(self, widths: Sequence[int]) -> Iterator[Usage]:
        yield from self.steps[0].from_coarse.usage(widths[-1])
        for step, width in zip(self.steps, widths[-2::-1], strict=False):
            if step.from_fine is not None:
                yield from step.from_fine.usage(width)

    def multiply_adds(self, sizes: Sequence[int], widths: Sequence[int]) -> int:
        unused = {usage.parameter: usage.parameter.numel() - usage.rows * usage.columns for usage in self.usage(widths)}
        return sum(
            size * (weight_count(step) - sum(unused.get(each, 0) for each in step.parameters()))
            for step, size in zip(self.steps, sizes[-2::-1], strict=False)
        )
