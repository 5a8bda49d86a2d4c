"""Res-SA as the backbone of a stock mmdet3d model."""

from collections.abc import Mapping, Sequence
from typing import Any

from mmdet3d.registry import MODELS
from torch import Tensor, nn

from polypc_mmdet3d.models.backbone import EntangledBackbone
from polypc_mmdet3d.models.geometry import Geometry
from polypc_mmdet3d.models.heads.propagation import FeaturePropagation
from polypc_mmdet3d.models.layers import Context, Level
from polypc_mmdet3d.models.space import Space

_TASK = "stock"
_REMEMBERED_BATCHES = 9
"""Averaging a batch in as the tenth is the momentum of torch's norms, 0.1."""


@MODELS.register_module("ResSABackbone")
def build_backbone(**settings: Any) -> nn.Module:
    """`PolyPC` passes the spaces of its tasks. A stock model passes the settings of `PointNet2SASSG`."""
    return (EntangledBackbone if "spaces" in settings else DropInBackbone)(**settings)


class DropInBackbone(nn.Module):
    """Takes and returns what `PointNet2SASSG` does. A stage is as wide as the last of its `sa_channels`.

    `norm_cfg` and `sa_cfg` are taken so that a stock config need change only its `type`. They have no effect: Res-SA
    always has batch norm, normalised offsets and max pooling.
    """

    def __init__(
        self,
        in_channels: int,
        num_points: Sequence[int] = (2048, 1024, 512, 256),
        radius: Sequence[float] = (0.2, 0.4, 0.8, 1.2),
        num_samples: Sequence[int] = (64, 32, 16, 16),
        sa_channels: Sequence[Sequence[int]] = ((64, 128), (256,), (256,), (256,)),
        fp_channels: Sequence[Sequence[int]] = ((256, 256), (256, 256)),
        depth: int = 0,
        se: bool = True,
        norm_cfg: Mapping[str, Any] | None = None,
        sa_cfg: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        stages = [
            dict(centres=m, neighbours=k, radius=r, width=widths[-1], depth=depth, expansion=4, reduction=0.5)
            for m, k, r, widths in zip(num_points, num_samples, radius, sa_channels, strict=True)
        ]
        space = Space.from_config(dict(stem=sa_channels[0][0], stages=stages), "model.backbone")
        self.architecture = space.smallest
        self.backbone = EntangledBackbone({_TASK: space}, [space], in_channels, se=se)
        self.propagation = FeaturePropagation(self.architecture.widths, fp_channels) if fp_channels else None

    def forward(self, points: Tensor) -> dict[str, list[Tensor]]:
        context = Context(_TASK, "calibrate" if self.training else "predict", calibrated_groups=_REMEMBERED_BATCHES)
        levels = self.backbone(Geometry(points[..., :3]), context.points(points), self.architecture, context)
        propagated = [levels[-1], *(self.propagation.ascend(levels, context) if self.propagation else ())]
        return _as_stock("sa", levels) | _as_stock("fp", propagated)


def _as_stock(prefix: str, levels: Sequence[Level]) -> dict[str, list[Tensor]]:
    return {
        f"{prefix}_xyz": [level.xyz.contiguous() for level in levels],
        f"{prefix}_features": [level.features.tensor().mT.contiguous() for level in levels],
        f"{prefix}_indices": [level.geometry.rows(level.centres) for level in levels],
    }
