import pytest
import torch
from torch.nn.functional import batch_norm

from polypc_mmdet3d import ops
from polypc_mmdet3d.models.layers import Context
from polypc_mmdet3d.models.res_sa import ResSA
from polypc_mmdet3d.models.space import Stage
from polypc_mmdet3d.ops.layers.rows import Balls
from tests.support import assert_near


def equation_1(layers, xyz, features, centres, stage):
    """As the paper writes it: concatenate, gate before the reduction, and keep every padded edge."""
    table = ResSA.table(features.shape[-1], stage, se=True)

    def weight(name):
        return layers.convs[name].matrix("a", *table[name][:2])

    def norm(name, x):
        scale, shift = layers.norms[name].matrix("a", x.shape[-1], 2).T.contiguous()
        return batch_norm(x.flatten(0, -2), None, None, scale, shift, training=True).view_as(x)

    def blocks(part, x):
        for block in range(stage.depth):
            first, second = f"{part}{block}_in", f"{part}{block}_out"
            x = (x + norm(second, norm(first, x @ weight(first).T).relu() @ weight(second).T)).relu()
        return x

    clouds = torch.arange(len(xyz))[:, None, None]
    index = ops.ball_query(xyz, centres, stage.radius, stage.neighbours)
    x = torch.cat([features[clouds, index], (xyz[clouds, index] - centres[:, :, None]) / stage.radius], -1)
    x = norm("pre", x @ torch.cat([weight("pre"), weight("offsets")], 1).T).relu()
    x = norm("last", blocks("mid", x) @ weight("last").T).relu()
    gate = ((x.mean((1, 2)) @ weight("squeeze").T).relu() @ weight("excite").T).sigmoid()
    return blocks("post", (x * gate[:, None, None]).amax(2))


@pytest.mark.parametrize("depth", [0, 1, 2])
@pytest.mark.parametrize("fused", [True, False])
def test_res_sa_is_equation_1_on_each_group(depth, fused):
    torch.manual_seed(0)  # About one seed in ten puts a ReLU within rounding of zero, and the gradients then part.
    stage = Stage(centres=21, neighbours=9, radius=0.3, depth=depth, width=37, expansion=2, reduction=0.5)
    table = ResSA.table(11, stage, se=True)
    layers = ResSA([table], {"a": table})
    for parameter in layers.norms.parameters():
        parameter.data.normal_()
    xyz, features = torch.rand(4, 70, 3), torch.randn(4, 70, 11, requires_grad=True)

    context = Context("a", "train", seeds=(0, 1), fused=fused)
    balls = Balls(xyz, xyz[:, :21], stage.radius, ops.ball_query(xyz, xyz[:, :21], stage.radius, stage.neighbours))
    found = layers(context.points(features), balls, table, context).tensor()
    groups = zip(xyz.chunk(2), features.chunk(2), strict=True)
    expected = torch.cat([equation_1(layers, points, values, points[:, :21], stage) for points, values in groups])
    assert_near(found, expected, 1e-5)
    inputs, direction = [features, *layers.parameters()], torch.randn_like(found)
    for ours, theirs in zip(*(torch.autograd.grad(x, inputs, direction) for x in (found, expected)), strict=True):
        assert_near(ours, theirs, 1e-4)
