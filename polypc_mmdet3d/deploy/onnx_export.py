"""One ONNX graph for a task, with sampling and grouping inside it."""

import json
import logging
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from polypc_mmdet3d import ops
from polypc_mmdet3d.deploy.model import Model
from polypc_mmdet3d.files import atomic_path
from polypc_mmdet3d.models.geometry import Clouds
from polypc_mmdet3d.models.layers import Context
from polypc_mmdet3d.ops.onnx_graph import OPSET, with_sampling


class TaskGraph(nn.Module):
    """From `points` (1, N, C) to the head's outputs of fixed shape, in plain fp32 torch."""

    def __init__(self, model: Model, task: str) -> None:
        super().__init__()
        self.network, self.architecture, self.context = (
            model.network,
            model.architectures[task],
            Context(task, fused=False),
        )

    def forward(self, points: Tensor) -> dict[str, Tensor]:
        levels = self.network.levels(Clouds(points), self.architecture, self.context)
        return self.network.head(self.context.task).outputs(levels, self.context)


def export_onnx(model: Model, task: str, path: Path) -> None:
    """`model` must be on the CPU."""
    graph, kind = TaskGraph(model, task).eval(), model.kinds[task]
    example = torch.rand(1, kind.num_points, kind.channels, generator=torch.Generator().manual_seed(0))
    names = list(graph(example))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It reports each operator of torchvision that is absent.
    with ops.use_backend("onnx"), warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            graph,
            (example,),
            input_names=["points"],
            output_names=names,
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    proto = with_sampling(program.model_proto)
    _drop_source_notes(proto.graph)
    onnx.helper.set_model_props(proto, {"classes": json.dumps(model.classes[task])})
    onnx.checker.check_model(proto)
    with atomic_path(path) as partial:
        partial.write_bytes(proto.SerializeToString())


def _drop_source_notes(graph: onnx.GraphProto) -> None:
    """The exporter notes each node's stack trace, which would publish the paths of this machine."""
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
