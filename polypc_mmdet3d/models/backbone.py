"""The stem and the Res-SA stages, entangled over all tasks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from torch import nn

from polypc_mmdet3d.errors import UserError, check_choice
from polypc_mmdet3d.models.geometry import Geometry
from polypc_mmdet3d.models.layer_table import EntangledLayers, Layer, Table
from polypc_mmdet3d.models.layers import Context, Level, Usage
from polypc_mmdet3d.models.res_sa import PlainSA, ResSA
from polypc_mmdet3d.models.space import Architecture, Space
from polypc_mmdet3d.ops.chains import Chain

_LAYERS = {"ResSA": ResSA, "SA": PlainSA}


class EntangledBackbone(nn.Module):
    """`spaces` has one for each task, and those of the `founders` fix the shared corners.

    `in_channels` is the width that every task's pre-layer maps its input to. `layer`, `se` and `corner_scale` are for
    the paper's ablations.
    """

    def __init__(
        self,
        spaces: Mapping[str, Space],
        founders: Sequence[Space],
        in_channels: int = 32,
        layer: str = "ResSA",
        se: bool = True,
        corner_scale: float = 1.0,
    ) -> None:
        super().__init__()
        check_choice(layer, "model.backbone.layer", _LAYERS)
        if not corner_scale > 0:
            raise UserError(f"'model.backbone.corner_scale' must be positive, but is {corner_scale}.")
        self.in_channels, self.se, self._layer = in_channels, se, _LAYERS[layer]
        narrowest = [self.tables(_narrowest_at_full_depth(space)) for space in founders]
        widest = zip_longest(*(self.tables(space.largest) for space in spaces.values()), fillvalue={})
        self.stem, *stages = (
            (self._layer if level else EntangledLayers)(
                [each[level] for each in narrowest if level < len(each)],
                dict(zip(spaces, tables, strict=True)),
                corner_scale,
            )
            for level, tables in enumerate(widest)
        )
        self.stages: Any = nn.ModuleList(stages)

    def forward(self, geometry: Geometry, features: Chain, architecture: Architecture, context: Context) -> list[Level]:
        """Return the points and features after the stem and after each stage."""
        stem, *tables = self.tables(architecture)
        levels = [Level(geometry, None, features.layer(*self.stem.layer("stem", stem, context)))]
        for layers, stage, table in zip(self.stages, architecture.stages, tables, strict=False):
            balls = geometry.balls(levels[-1].centres, stage.centres, stage.radius, stage.neighbours)
            levels.append(Level(geometry, stage.centres, layers(levels[-1].features, balls, table, context)))
        return levels

    def usage(self, task: str, architecture: Architecture) -> Iterator[Usage]:
        for layers, table in zip([self.stem, *self.stages], self.tables(architecture), strict=False):
            yield from layers.usage(task, table)

    def tables(self, architecture: Architecture) -> list[Table]:
        stages = zip(architecture.widths, architecture.stages, strict=False)
        stem = {"stem": Layer(architecture.stem, self.in_channels)}
        return [stem, *(self._layer.table(inputs, stage, self.se) for inputs, stage in stages)]


def _narrowest_at_full_depth(space: Space) -> Architecture:
    pairs = zip(space.smallest.stages, space.largest.stages, strict=True)
    return replace(space.smallest, stages=tuple(replace(least, depth=most.depth) for least, most in pairs))
