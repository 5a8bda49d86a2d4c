"""Entangled layers built from a table of their shapes, which also says what an architecture uses of them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from torch import Tensor, nn

from polypc_mmdet3d.models.entangled import EntangledConv, EntangledNorm
from polypc_mmdet3d.models.layers import Context, Usage
from polypc_mmdet3d.ops.layers.memo import remembered
from polypc_mmdet3d.ops.layers.norm import Norm


class Layer(NamedTuple):
    """A convolution, with the norm after it."""

    outputs: int
    inputs: int
    rows: int = 0
    """How often it is applied to a cloud, counting padded edges. The stem's is left at 0: it depends on the cloud."""
    norm_scale: float | None = 1.0
    """The norm's first scale, or None for no norm."""
    private: bool = False


Table = Mapping[str, Layer]


class EntangledLayers(nn.Module):
    """Takes the tables, at full depth, of each founder's narrowest architecture and of each task's widest.

    A layer's corner is its least shape among the founders that reach it, with each side times `corner_scale`.
    """

    def __init__(self, narrowest: Sequence[Table], widest: Mapping[str, Table], corner_scale: float = 1.0) -> None:
        super().__init__()
        self.convs: Any = nn.ModuleDict()
        self.norms: Any = nn.ModuleDict()
        for name, layer in {name: layer for table in widest.values() for name, layer in table.items()}.items():
            least = [table[name][:2] for table in narrowest if name in table and not layer.private] or [(0, 0)]
            extents = {task: table[name][:2] for task, table in widest.items() if name in table}
            rows, columns = (
                min(
                    round(corner_scale * min(shape[side] for shape in least)),
                    max(shape[side] for shape in extents.values()),
                )
                for side in range(2)
            )
            self.convs[name] = EntangledConv((rows, columns), extents)
            if layer.norm_scale is not None:
                widths = {task: outputs for task, (outputs, _) in extents.items()}
                self.norms[name] = EntangledNorm(rows, widths, layer.norm_scale)

    def weight(self, name: str, table: Table, context: Context) -> Tensor:
        conv, layer = self.convs[name], table[name]
        return remembered(context.memo, conv, lambda: conv.matrix(context.task, layer.outputs, layer.inputs))

    def layer(self, name: str, table: Table, context: Context) -> tuple[Tensor, Norm]:
        norm = self.norms[name]
        return self.weight(name, table, context), remembered(
            context.memo, norm, lambda: norm(table[name].outputs, context)
        )

    def usage(self, task: str, table: Table) -> Iterator[Usage]:
        for name, layer in table.items():
            yield from self.convs[name].usage(task, layer.outputs, layer.inputs)
            if layer.norm_scale is not None:
                yield from self.norms[name].usage(task, layer.outputs, 2)
