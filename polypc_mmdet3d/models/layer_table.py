"""Entangled layers built from a table of their shapes, which also says what an architecture uses of them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from torch import Tensor, nn

from polypc_mmdet3d.models.entangled import EntangledConv, EntangledNorm
from polypc_mmdet3d.models.layers import Context, Usage


class Layer(NamedTuple):
    """A convolution, with the norm after it."""

    outputs: int
    inputs: int
    norm_scale: float | None = 1.0
    """The norm's first scale, or None for no norm."""
    private: bool = False


Table = Mapping[str, Layer]


class EntangledLayers(nn.Module):
    """Takes, for each task, the tables of its narrowest and widest architectures at full depth.

    A layer's corner is the least shape among the tasks that can reach it.
    """

    def __init__(self, narrowest: Mapping[str, Table], widest: Mapping[str, Table]) -> None:
        super().__init__()
        self.convs, self.norms = nn.ModuleDict(), nn.ModuleDict()
        for name, layer in {name: layer for table in widest.values() for name, layer in table.items()}.items():
            least = [table[name] for table in narrowest.values() if name in table and not layer.private]
            corner = min((each.outputs for each in least), default=0), min((each.inputs for each in least), default=0)
            extents = {task: table[name][:2] for task, table in widest.items() if name in table}
            self.convs[name] = EntangledConv(corner, extents)
            if layer.norm_scale is not None:
                widths = {task: outputs for task, (outputs, _) in extents.items()}
                self.norms[name] = EntangledNorm(corner[0], widths, layer.norm_scale)

    def run(self, name: str, features: Tensor, table: Table, context: Context) -> Tensor:
        features = self.convs[name](features, table[name].outputs, context.task)
        return self.norms[name](features, context) if name in self.norms else features

    def usage(self, task: str, table: Table) -> Iterator[Usage]:
        for name, layer in table.items():
            yield from self.convs[name].usage(task, layer.outputs, layer.inputs)  # type: ignore[operator]
            if name in self.norms:
                yield from self.norms[name].usage(task, layer.outputs, 2)  # type: ignore[operator]
