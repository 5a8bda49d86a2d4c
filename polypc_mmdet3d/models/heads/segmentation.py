"""PointNet++'s segmentation head, in the shape of mmdet3d's `PointNet2Head`."""

from collections.abc import Iterator, Sequence

from mmdet3d.registry import MODELS
from torch import Tensor, nn

from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.models.heads.base import LabelHead
from polypc_mmdet3d.models.heads.propagation import FeaturePropagation
from polypc_mmdet3d.models.layers import MLP, Context, Level, Usage, dropout, weight_count


@MODELS.register_module()
class SegmentationHead(LabelHead):
    """Propagates back to every point through `fp_channels`, one entry for each stage, then applies one more layer."""

    def __init__(
        self,
        widths: Sequence[int],
        num_classes: int,
        fp_channels: Sequence[Sequence[int]] = ((256, 256), (256, 256), (256, 128), (128, 128, 128)),
        channels: int = 128,
        dropout: float = 0.5,
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__(num_classes, label_smoothing)
        if len(fp_channels) != len(widths) - 1:
            raise UserError(f"A segmentation head's 'fp_channels' needs {len(widths) - 1} entries, one for each stage.")
        self.dropout = dropout
        self.propagation = FeaturePropagation(widths, fp_channels)
        self.hidden = MLP([fp_channels[-1][-1], channels])
        self.classifier = nn.Linear(channels, num_classes)

    def forward(self, levels: Sequence[Level], context: Context) -> Tensor:
        features = self.hidden(self.propagation(levels, context).features, context).tensor()
        features = dropout(features, self.dropout, context).float()
        return context.points(features).linear(self.classifier.weight, self.classifier.bias)

    def usage(self, widths: Sequence[int]) -> Iterator[Usage]:
        return self.propagation.usage(widths)

    def multiply_adds(self, sizes: Sequence[int], widths: Sequence[int]) -> int:
        return self.propagation.multiply_adds(sizes, widths) + sizes[0] * weight_count(self.hidden, self.classifier)
