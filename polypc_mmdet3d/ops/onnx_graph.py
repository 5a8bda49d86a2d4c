"""The point ops as they are written into an ONNX graph, in standard operators only. For export, not for running."""

import onnx
import onnx.inliner
import torch
from torch import Tensor

from polypc_mmdet3d.ops.reference import group_points, squared_distances, squared_radius, three_interpolate

__all__ = ["ball_query", "furthest_point_sample", "group_points", "three_interpolate", "three_nn"]
OPSET = 18
_SAMPLING = f"""
<domain: "polypc", opset_import: ["": {OPSET}]>
FurthestPointSample (xyz, count, far, start) => (picked) {{
    always = Constant <value = bool {{1}}> ()
    second_axis = Constant <value = int64[1] {{1}}> ()
    third_axis = Constant <value = int64[1] {{2}}> ()
    last_nearest, last_newest, steps = Loop (count, always, far, start) <body = step (
        int64 number, bool going, float[?, ?, 1] nearest, int64[?, 1] newest
    ) => (bool go_on, float[?, ?, 1] nearer, int64[?, 1] next, int64[?, 1] taken) {{
        go_on = Identity (going)
        taken = Identity (newest)
        point = GatherND <batch_dims = 1> (xyz, newest)
        row = Unsqueeze (point, second_axis)
        offsets = Sub (xyz, row)
        squares = Mul (offsets, offsets)
        x, y, z = Split <axis = 2, num_outputs = 3> (squares)
        flat = Add (x, y)
        squared = Add (flat, z)
        nearer = Min (nearest, squared)
        next = ArgMax <axis = 1, keepdims = 0> (nearer)
    }}>
    by_step = Squeeze (steps, third_axis)
    picked = Transpose <perm = [1, 0]> (by_step)
}}
"""


def furthest_point_sample(xyz: Tensor, count: int) -> Tensor:
    """Leaves a placeholder, since tracing would unroll the loop. `with_sampling` fills it in."""
    inputs = [
        xyz,
        torch.tensor(count),
        torch.full_like(xyz[..., :1], torch.inf),
        torch.zeros(len(xyz), 1, dtype=torch.long),
    ]
    return torch.onnx.ops.symbolic(
        "polypc::FurthestPointSample", inputs, dtype=torch.long, shape=(len(xyz), count), version=1
    )


def with_sampling(model: onnx.ModelProto) -> onnx.ModelProto:
    model.functions.append(onnx.parser.parse_function(_SAMPLING))
    model = onnx.inliner.inline_local_functions(model)
    del model.opset_import[:]
    model.opset_import.append(onnx.helper.make_opsetid("", OPSET))
    return model


def ball_query(xyz: Tensor, centres: Tensor, radius: float, k: int) -> Tensor:
    size = xyz.shape[1]
    hits = torch.where(
        squared_distances(centres, xyz) < squared_radius(radius), torch.arange(size).float(), float(size)
    )
    index = torch.nn.functional.pad(hits, (0, max(0, k - size)), value=size).topk(k, largest=False).values.long()
    return torch.where(index < size, index, index[..., :1] % size)


def three_nn(target: Tensor, source: Tensor) -> tuple[Tensor, Tensor]:
    squared, index = squared_distances(target, source).topk(3, largest=False)
    return squared.sqrt(), index
