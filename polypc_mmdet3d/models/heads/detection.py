"""VoteNet's detection head: feature propagation to the seeds, then the vote head."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mmdet3d.registry import MODELS
from torch import Tensor

from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.models.heads.base import Head
from polypc_mmdet3d.models.heads.propagation import FeaturePropagation
from polypc_mmdet3d.models.layers import Context, Level, Usage, weight_count
from polypc_mmdet3d.structures import Batch, Detections


@MODELS.register_module()
class DetectionHead(Head):
    """`vote_head` is a stock `VoteHead` config with the type `BatchedVoteHead`."""

    def __init__(
        self,
        widths: Sequence[int],
        vote_head: Mapping[str, Any],
        fp_channels: Sequence[Sequence[int]] = ((256, 256), (256, 256)),
    ) -> None:
        super().__init__()
        if len(fp_channels) >= len(widths) - 1:
            raise UserError(f"A detection head's 'fp_channels' needs fewer entries than its {len(widths) - 1} stages.")
        self.propagation = FeaturePropagation(widths, fp_channels)
        self.vote_head = MODELS.build(vote_head)
        self.num_classes = self.vote_head.num_classes
        if (expected := self.vote_head.vote_module.in_channels) != fp_channels[-1][-1]:
            raise UserError(f"A detection head's 'fp_channels' must end in its vote module's in_channels, {expected}.")

    def forward(self, levels: Sequence[Level], context: Context) -> dict[str, Tensor]:
        seeds = self.propagation(levels, context)
        return self.vote_head.propose(seeds.xyz, seeds.features.tensor(), context)

    def losses(self, levels: Sequence[Level], batch: Batch, context: Context) -> dict[str, Tensor]:
        return self.vote_head.batched_losses(self(levels, context), batch.boxes, batch.labels, context)

    def predict(self, levels: Sequence[Level], context: Context) -> list[Detections]:
        return self.vote_head.detect(self(levels, context), levels[0].xyz)

    def outputs(self, levels: Sequence[Level], context: Context) -> dict[str, Tensor]:
        return dict(
            zip(["boxes", "objectness", "class_scores"], self.vote_head.decode(self(levels, context)), strict=True)
        )

    def usage(self, widths: Sequence[int]) -> Iterator[Usage]:
        return self.propagation.usage(widths)

    def multiply_adds(self, sizes: Sequence[int], widths: Sequence[int]) -> int:
        head, seeds = self.vote_head, sizes[-1 - len(self.propagation.steps)]
        each_proposal = head.vote_aggregation.groupers[0].sample_num * weight_count(head.vote_aggregation)
        voting = seeds * weight_count(head.vote_module) + head.num_proposal * (
            each_proposal + weight_count(head.conv_pred)
        )
        return self.propagation.multiply_adds(sizes, widths) + voting
