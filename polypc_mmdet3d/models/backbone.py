"""The stem and the Res-SA stages, entangled over all tasks."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import zip_longest

from mmdet3d.registry import MODELS
from torch import Tensor, nn

from polypc_mmdet3d import ops
from polypc_mmdet3d.models.layer_table import EntangledLayers, Layer, Table
from polypc_mmdet3d.models.layers import Context, Level, Usage
from polypc_mmdet3d.models.res_sa import ResSA, res_sa_table
from polypc_mmdet3d.models.space import Architecture, Space


@MODELS.register_module()
class ResSABackbone(nn.Module):
    """`in_channels` is the width that every task's pre-layer maps its input to. `spaces` has one for each task."""

    def __init__(self, spaces: Mapping[str, Space], in_channels: int = 32) -> None:
        super().__init__()
        self.in_channels = in_channels
        narrowest = self._by_level({task: _narrowest_at_full_depth(space) for task, space in spaces.items()})
        widest = self._by_level({task: space.largest for task, space in spaces.items()})
        self.stem = EntangledLayers(narrowest[0], widest[0])
        self.stages = nn.ModuleList(map(ResSA, narrowest[1:], widest[1:]))

    def forward(self, xyz: Tensor, features: Tensor, architecture: Architecture, context: Context) -> list[Level]:
        """Return the points and features after the stem and after each stage."""
        levels = [Level(xyz, self.stem.run("stem", features, self._stem_table(architecture), context).relu_())]
        # Sampling a cloud that is in sampling order gives its own prefix, so one call serves every stage.
        sampled = ops.group_points(xyz, ops.furthest_point_sample(xyz, architecture.stages[0].centres))
        for layer, stage in zip(self.stages, architecture.stages, strict=False):
            levels.append(layer(levels[-1], sampled[:, : stage.centres], stage, context))
        return levels

    def usage(self, task: str, architecture: Architecture) -> Iterator[Usage]:
        for layers, table in zip([self.stem, *self.stages], self.tables(architecture), strict=False):
            yield from layers.usage(task, table)  # type: ignore[operator]

    def tables(self, architecture: Architecture) -> list[Table]:
        return [self._stem_table(architecture), *map(res_sa_table, architecture.widths, architecture.stages)]

    def _stem_table(self, architecture: Architecture) -> Table:
        return {"stem": Layer(architecture.stem, self.in_channels)}

    def _by_level(self, architectures: Mapping[str, Architecture]) -> list[dict[str, Table]]:
        levels = zip_longest(*map(self.tables, architectures.values()), fillvalue={})
        return [dict(zip(architectures, tables, strict=True)) for tables in levels]


def _narrowest_at_full_depth(space: Space) -> Architecture:
    pairs = zip(space.smallest.stages, space.largest.stages, strict=True)
    return replace(space.smallest, stages=tuple(replace(least, depth=most.depth) for least, most in pairs))
