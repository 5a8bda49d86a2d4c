"""PointNet++'s classification head."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from mmdet3d.registry import MODELS
from torch import Tensor, nn

from polypc_mmdet3d.models.heads.base import LabelHead
from polypc_mmdet3d.models.layers import MLP, Context, Level, SlicedLinear, Usage, dropout, weight_count


@MODELS.register_module()
class ClassificationHead(LabelHead):
    """A set abstraction over the whole last level, through `pool_channels`, then an MLP through `channels`."""

    def __init__(
        self,
        widths: Sequence[int],
        num_classes: int,
        pool_channels: Sequence[int] = (256, 512, 1024),
        channels: Sequence[int] = (512, 256),
        dropout: float = 0.5,
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__(num_classes, label_smoothing)
        self.dropout = dropout
        self.from_features = SlicedLinear(widths[-1], pool_channels[0])
        self.from_xyz = nn.Linear(3, pool_channels[0], bias=False)
        self.norm = nn.BatchNorm1d(pool_channels[0])
        self.pool = MLP(pool_channels)
        hidden = [pool_channels[-1], *channels]
        self.hidden = nn.ModuleList(map(MLP, pairwise(hidden)))
        self.classifier = nn.Linear(hidden[-1], num_classes)

    def forward(self, levels: Sequence[Level], context: Context) -> Tensor:
        features = self.from_features(levels[-1].features) + self.from_xyz(levels[-1].xyz).to(context.dtype)
        features = self.pool(context.activated(features, self.norm), context).tensor().amax(1)
        for number, layer in enumerate(self.hidden):
            features = dropout(layer(context.points(features), context).tensor(), self.dropout, context, number)
        return self.classifier(features.float())

    def usage(self, widths: Sequence[int]) -> Iterator[Usage]:
        return self.from_features.usage(widths[-1])

    def multiply_adds(self, sizes: Sequence[int], widths: Sequence[int]) -> int:
        each_point = widths[-1] * self.norm.num_features + weight_count(self.from_xyz, self.pool)
        return sizes[-1] * each_point + weight_count(self.hidden, self.classifier)
