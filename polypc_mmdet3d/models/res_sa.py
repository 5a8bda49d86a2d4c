"""The residual set abstraction layer."""

from torch import Tensor

from polypc_mmdet3d.models.layer_table import EntangledLayers, Layer, Table
from polypc_mmdet3d.models.layers import Context, Level, edge_terms, max_over_neighbours
from polypc_mmdet3d.models.space import Stage

SE_REDUCTION = 16


def res_sa_table(inputs: int, stage: Stage) -> Table:
    """List the layers of a stage that reads `inputs` channels."""
    squeezed = max(1, stage.width // SE_REDUCTION)
    table = {
        "pre": Layer(inputs, inputs),
        "offsets": Layer(inputs, 3, norm_scale=None),
        "last": Layer(stage.width, inputs),
        "squeeze": Layer(squeezed, stage.width, norm_scale=None, private=True),
        "excite": Layer(stage.width, squeezed, norm_scale=None, private=True),
    }
    for part, width, rate in ("mid", inputs, stage.reduction), ("post", stage.width, stage.expansion):
        hidden = max(1, int(width * rate))
        for block in range(stage.depth):
            table[f"{part}{block}_in"] = Layer(hidden, width)
            # A block starts as the identity, so subnets of different depths start as the same function.
            table[f"{part}{block}_out"] = Layer(width, hidden, norm_scale=0.0)
    return table


class ResSA(EntangledLayers):
    """Equation 1: g_i = Φ_post(R(SE(Φ_last(Φ_mid(Φ_pre([f_j; (p_j - p_i) / r]))))))."""

    def forward(self, level: Level, centres: Tensor, stage: Stage, context: Context) -> Level:
        inputs = level.features.shape[-1]
        table = res_sa_table(inputs, stage)

        def layer(name: str, features: Tensor) -> Tensor:
            return self.run(name, features, table, context)

        def residual_blocks(part: str, features: Tensor) -> Tensor:
            for block in range(stage.depth):
                hidden = layer(f"{part}{block}_in", features).relu_()
                features = (features + layer(f"{part}{block}_out", hidden)).relu_()
            return features

        point_terms = self.convs["pre"](level.features, inputs, context.task)
        offset_weight = self.convs["offsets"].matrix(context.task, inputs, 3)  # type: ignore[operator]
        edges = edge_terms(point_terms, offset_weight, level.xyz, centres, stage.radius, stage.neighbours)
        edges = self.norms["pre"](edges, context).relu_()
        edges = layer("last", residual_blocks("mid", edges)).relu_()
        gate = layer("excite", layer("squeeze", edges.mean((1, 2))).relu_()).sigmoid()
        # The gate is positive, so applying it after the maximum is the same as before.
        return Level(centres, residual_blocks("post", max_over_neighbours(edges) * gate[:, None]))
