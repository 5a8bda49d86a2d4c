"""mmdet3d's VoteNet and PointNet++ segmenter, and a PointNet++ classifier of its layers."""

from collections.abc import Callable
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
from polypc_mmdet3d.structures import Batch

NAMES = {"cls": "PointNet++ classifier", "seg": "PointNet++ segmenter", "det": "VoteNet"}
CONFIGS = {"seg": "pointnet2/pointnet2_ssg_2xb16-cosine-50e_s3dis-seg.py", "det": "votenet/votenet_8xb16_sunrgbd-3d.py"}


class Classifier(nn.Module):
    """PointNet++ with single-scale grouping."""

    def __init__(self) -> None:
        super().__init__()
        layers = [([3, 64, 64, 128], 512, 0.2, 32), ([128, 128, 128, 256], 128, 0.4, 64), ([256, 256, 512, 1024],)]
        self.layers = nn.ModuleList(PointSAModule(*arguments) for arguments in layers)
        hidden = [
            [nn.Linear(a, b), nn.BatchNorm1d(b), nn.ReLU(), nn.Dropout(0.5)] for a, b in ((1024, 512), (512, 256))
        ]
        self.head = nn.Sequential(*hidden[0], *hidden[1], nn.Linear(256, 40))

    def forward(self, points: Tensor) -> Tensor:
        xyz, features = points[..., :3].contiguous(), points[..., 3:].mT.contiguous()
        for layer in self.layers:
            xyz, features, _ = layer(xyz, features)
        return self.head(features[..., 0])


def training_steps(task: str, batch: Batch) -> dict[str, Work]:
    """Forward, loss, backward and AdamW, under each setting."""
    samples = _samples(task, batch)

    def loss(model: Any) -> Tensor:
        if task == "cls":
            return nn.functional.cross_entropy(model(batch.points), batch.labels[:, 0])
        return model.parse_losses(model({"points": list(batch.points)}, samples, mode="loss"))[0]

    def step(model: nn.Module, autocast: torch.autocast) -> Work:
        optimiser = torch.optim.AdamW(model.parameters(), fused=True)

        def work() -> None:
            optimiser.zero_grad()
            with autocast:
                total = loss(model)
            total.backward()
            optimiser.step()

        return work

    return _settings(task, step)


def predictions(task: str, points: Tensor) -> dict[str, Work]:
    """With norms folded into the convolutions, and NMS for detection."""
    samples = [Det3DDataSample(metainfo={"box_type_3d": DepthInstance3DBoxes}) for _ in points]

    def predict(model: Any, autocast: torch.autocast) -> Work:
        model = fuse_conv_bn(model.eval())

        @torch.no_grad()
        def work() -> object:
            with autocast:
                if task == "det":
                    return model.predict({"points": list(points)}, samples)
                return model(points) if task == "cls" else model.encode_decode(points, [{}] * len(points))

        return work

    return _settings(task, predict)


def _settings(task: str, make: Callable[[Any, torch.autocast], Work]) -> dict[str, Work]:
    with DefaultScope.overwrite_default_scope("mmdet3d"):
        model = (Classifier() if task == "cls" else MODELS.build(stock_config(CONFIGS[task]).model)).to(DEVICE)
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
