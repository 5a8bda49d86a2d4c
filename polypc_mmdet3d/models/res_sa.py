"""The residual set abstraction layer, and the plain one that the paper compares it with."""

from torch import Tensor
from torch.nn import functional

from polypc_mmdet3d.models.layer_table import EntangledLayers, Layer, Table
from polypc_mmdet3d.models.layers import Context
from polypc_mmdet3d.models.space import Stage
from polypc_mmdet3d.ops.chains import Chain
from polypc_mmdet3d.ops.layers.rows import Balls

SE_REDUCTION = 16


class ResSA(EntangledLayers):
    """Equation 1: g_i = Φ_post(R(SE(Φ_last(Φ_mid(Φ_pre([f_j; (p_j - p_i) / r]))))))."""

    @staticmethod
    def table(inputs: int, stage: Stage, se: bool) -> Table:
        """List the layers of a stage that reads `inputs` channels."""
        table = _ends(inputs, inputs, stage, se)
        for part, width, rate, rows in (
            ("mid", inputs, stage.reduction, stage.edges),
            ("post", stage.width, stage.expansion, stage.centres),
        ):
            hidden = max(1, int(width * rate))
            for block in range(stage.depth):
                table[f"{part}{block}_in"] = Layer(hidden, width, rows)
                # A block starts as the identity, so subnets of different depths start as the same function.
                table[f"{part}{block}_out"] = Layer(width, hidden, rows, norm_scale=0.0)
        return table

    def forward(self, features: Chain, balls: Balls, table: Table, context: Context) -> Chain:
        pre, norm = self.layer("pre", table, context)
        edges = context.edges(features.linear(pre), self.weight("offsets", table, context), balls, norm)
        edges = self.repeat("mid", edges, table, context)
        greatest, mean = edges.pooled_layer(*self.layer("last", table, context))
        if "squeeze" in table:
            # The gate is positive, so applying it after the maximum is the same as before.
            greatest = greatest * self._gate(mean, table, context)[:, None]
        return self.repeat("post", context.points(greatest), table, context)

    def repeat(self, part: str, features: Chain, table: Table, context: Context) -> Chain:
        for name in [name.removesuffix("_in") for name in table if name.startswith(part) and name.endswith("_in")]:
            features = features.block(
                self.layer(f"{name}_in", table, context), self.layer(f"{name}_out", table, context)
            )
        return features

    def _gate(self, mean: Tensor, table: Table, context: Context) -> Tensor:
        squeezed = functional.linear(mean.float(), self.weight("squeeze", table, context)).relu_()
        return functional.linear(squeezed, self.weight("excite", table, context)).sigmoid().to(mean.dtype)


class PlainSA(ResSA):
    """PointNet++'s layer: 3 + 2 × depth layers before the reduction, all but the last `reduction` × `width` wide."""

    @staticmethod
    def table(inputs: int, stage: Stage, se: bool) -> Table:
        hidden = max(1, int(stage.width * stage.reduction))
        middle = {f"mid{number}": Layer(hidden, hidden, stage.edges) for number in range(1 + 2 * stage.depth)}
        return _ends(inputs, hidden, stage, se) | middle

    def repeat(self, part: str, features: Chain, table: Table, context: Context) -> Chain:
        for name in [name for name in table if name.startswith(part)]:
            features = features.layer(*self.layer(name, table, context))
        return features


def _ends(inputs: int, hidden: int, stage: Stage, se: bool) -> dict[str, Layer]:
    table = {
        "pre": Layer(hidden, inputs, stage.edges),
        "offsets": Layer(hidden, 3, stage.edges, norm_scale=None),
        "last": Layer(stage.width, hidden, stage.edges),
    }
    if se:
        squeezed = max(1, stage.width // SE_REDUCTION)
        table["squeeze"] = Layer(squeezed, stage.width, 1, norm_scale=None, private=True)
        table["excite"] = Layer(stage.width, squeezed, 1, norm_scale=None, private=True)
    return table
