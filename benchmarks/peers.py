"""mmdet3d's VoteNet and PointNet++ segmenter, and a PointNet++ classifier of its layers."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import torch
from mmcv.cnn import fuse_conv_bn
from mmdet3d.models.layers import PointSAModule
from mmdet3d.registry import MODELS
from mmdet3d.structures import DepthInstance3DBoxes, Det3DDataSample, PointData
from mmengine.registry import DefaultScope
from mmengine.structures import InstanceData
from torch import Tensor, nn

from benchmarks.measure import DEVICE, ON_GPU, Work
from benchmarks.recipes import stock_config
from polypc_mmdet3d.structures import Batch, Detections

NAMES = {"cls": "PointNet++ classifier", "seg": "PointNet++ segmenter", "det": "VoteNet"}
CONFIGS = {"seg": "pointnet2/pointnet2_ssg_2xb16-cosine-50e_s3dis-seg.py", "det": "votenet/votenet_8xb16_sunrgbd-3d.py"}


class Classifier(nn.Module):
    """PointNet++ with single-scale grouping."""

    def __init__(
        self, unit: int = 64, balls: Sequence[tuple] = ((512, 0.2, 32), (128, 0.4, 64)), dropout: float = 0.5
    ) -> None:
        """Widths are multiples of `unit`. `balls` has each local layer's centres, radius and neighbours."""
        super().__init__()
        one, two, four, eight, sixteen = (unit * 2**power for power in range(5))
        widths = [3, one, one, two], [two, two, two, four], [four, four, eight, sixteen]
        self.layers = nn.ModuleList(PointSAModule(mlp, *ball) for mlp, ball in zip(widths, [*balls, ()], strict=True))
        hidden = [
            [nn.Linear(a, b), nn.BatchNorm1d(b), nn.ReLU(), nn.Dropout(dropout)]
            for a, b in ((sixteen, eight), (eight, four))
        ]
        self.head = nn.Sequential(*hidden[0], *hidden[1], nn.Linear(four, 40))

    def forward(self, points: Tensor) -> Tensor:
        xyz, features = points[..., :3].contiguous(), points[..., 3:].mT.contiguous()
        for layer in self.layers:
            xyz, features, _ = layer(xyz, features)
        return self.head(features[..., 0])


def loss_on(task: str, batch: Batch) -> Callable[[Any], Tensor]:
    """Return a function from a peer to its loss."""
    if task == "cls":
        return lambda model: nn.functional.cross_entropy(model(batch.points), batch.labels[:, 0], label_smoothing=0.2)
    samples = _samples(task, batch)
    return lambda model: model.parse_losses(model({"points": list(batch.points)}, samples, mode="loss"))[0]


def predict(task: str, model: Any, points: Tensor) -> Any:
    """Return what a Poly-PC subnet would."""
    if task != "det":
        return (model(points) if task == "cls" else model.encode_decode(points, [{}] * len(points)).mT).softmax(-1)
    samples = [Det3DDataSample(metainfo={"box_type_3d": DepthInstance3DBoxes}) for _ in points]
    found = (each.pred_instances_3d.cpu() for each in model.predict({"points": list(points)}, samples))
    return [Detections(each.bboxes_3d.tensor, each.scores_3d, each.labels_3d) for each in found]


def build(settings: Mapping[str, Any]) -> nn.Module:
    with DefaultScope.overwrite_default_scope("mmdet3d"):
        return MODELS.build(settings)


def training_steps(task: str, batch: Batch) -> dict[str, Work]:
    """Forward, loss, backward and AdamW, under each setting."""
    loss = loss_on(task, batch)

    def step(model: nn.Module, autocast: torch.autocast) -> Work:
        optimiser = torch.optim.AdamW(model.parameters(), fused=True)

        def work() -> None:
            optimiser.zero_grad()
            with autocast:
                total = loss(model)
            total.backward()
            optimiser.step()

        return work

    return under_each_setting(task, step)


def predictions(task: str, points: Tensor) -> dict[str, Work]:
    """With norms folded into the convolutions, and NMS for detection."""

    def folded(model: Any, autocast: torch.autocast) -> Work:
        model = fuse_conv_bn(model.eval())

        @torch.no_grad()
        def work() -> object:
            with autocast:
                return predict(task, model, points)

        return work

    return under_each_setting(task, folded)


def under_each_setting(task: str, make: Callable[[Any, torch.autocast], Work]) -> dict[str, Work]:
    model = (Classifier() if task == "cls" else build(stock_config(CONFIGS[task]).model)).to(DEVICE)
    half = torch.float16 if ON_GPU else torch.bfloat16
    return {
        f"{precision}{name}": make(
            _laid_out(model, layout), torch.autocast(DEVICE.type, half, enabled=precision != "fp32")
        )
        for precision in ("fp32", "fp16" if ON_GPU else "bf16")
        for name, layout in {"": False, ", channels last": True}.items()
    }


def _laid_out(model: nn.Module, channels_last: bool) -> nn.Module:
    model = deepcopy(model)
    if channels_last:  # Only where it counts: feature propagation asserts the default layout.
        for layer in (module for module in model.modules() if isinstance(module, PointSAModule)):
            layer.to(memory_format=torch.channels_last)
    return model


def _samples(task: str, batch: Batch) -> list[Det3DDataSample]:
    samples = []
    for labels, boxes in zip(batch.labels, batch.boxes, strict=True):
        samples.append(
            Det3DDataSample(gt_pts_seg=PointData(pts_semantic_mask=labels) if task == "seg" else PointData())
        )
        if task == "det":
            truth = DepthInstance3DBoxes(boxes[labels >= 0])
            samples[-1].gt_instances_3d = InstanceData(bboxes_3d=truth, labels_3d=labels[labels >= 0])
    return samples
