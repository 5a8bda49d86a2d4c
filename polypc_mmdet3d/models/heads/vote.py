"""mmdet3d's VoteHead, run channels-last with batched targets and NMS."""

import warnings
from collections.abc import Iterable
from copy import deepcopy
from typing import Any

import torch
from mmdet3d.models.dense_heads import VoteHead
from mmdet3d.registry import MODELS
from mmengine import ConfigDict
from torch import Tensor
from torch.nn import functional

from polypc_mmdet3d import ops
from polypc_mmdet3d.errors import UserError, check_choice, check_keys
from polypc_mmdet3d.models.heads.base import group_shares
from polypc_mmdet3d.models.heads.vote_targets import pad_truth, proposal_targets, vote_targets
from polypc_mmdet3d.models.layers import Context
from polypc_mmdet3d.ops.chains import Chain
from polypc_mmdet3d.ops.layers.rows import Balls
from polypc_mmdet3d.structures import Detections

_LEAST_POINTS_IN_BOX = 6
_LEAST_BOX_SIDE = 1e-3
_SUPPORTED_KEYS = {
    "vote_module_cfg": (["in_channels", "gt_per_seed", "conv_channels", "vote_loss"], ["norm_feats"]),
    "vote_aggregation_cfg": (["type", "num_point", "radius", "num_sample", "mlp_channels"], ["normalize_xyz"]),
    "pred_layer_cfg": (["in_channels", "shared_conv_channels"], ["bias"]),
    "train_cfg": (["pos_distance_thr", "neg_distance_thr", "sample_mode"], []),
    "test_cfg": (["sample_mode", "nms_thr", "score_thr", "per_class_proposal"], []),
}
_FIXED_SETTINGS: dict[str, dict[str, Any]] = {
    "vote_module_cfg": dict(vote_per_seed=1, gt_per_seed=3, conv_cfg=dict(type="Conv1d"), norm_cfg=dict(type="BN1d")),
    "vote_aggregation_cfg": dict(type="PointSAModule", use_xyz=True),
}


@MODELS.register_module()
class BatchedVoteHead(VoteHead):
    """Has `VoteHead`'s arguments, parameters, coder and losses, so either loads the other's state dict.

    Unlike it, padding and empty scenes add no box at the origin, a vote feature of zero stays finite, and predicted
    sizes are positive.
    """

    def __init__(self, **config: Any) -> None:
        config = ConfigDict(deepcopy(config))
        _check_supported(config)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Unnecessary conv bias")  # VoteModule always asks for one.
            super().__init__(**config)

    def propose(self, seeds: Tensor, features: Tensor, context: Context) -> dict[str, Tensor]:
        """Return what `VoteHead.forward` does for the losses and boxes. `seeds` must be in sampling order."""
        hidden = _conv_modules(self.vote_module.vote_conv, context.points(features), context).tensor()
        votes = _conv(self.vote_module.conv_out, hidden, context)
        vote_xyz, vote_features = seeds + votes[..., :3], features + votes[..., 3:]
        if self.vote_module.norm_feats:
            vote_features = functional.normalize(vote_features, dim=-1, eps=1e-6)

        sampled = (self.train_cfg if context.mode == "train" else self.test_cfg).sample_mode
        if sampled == "vote":
            centres = ops.group_points(vote_xyz, ops.furthest_point_sample(vote_xyz, self.num_proposal))
        else:
            centres = vote_xyz[:, : self.num_proposal]
        features = self._aggregate(vote_xyz, vote_features.to(context.dtype), centres, context)
        features = _conv_modules(self.conv_pred.shared_convs, context.points(features), context).tensor()
        scores, geometry = (
            _conv(conv, features, context) for conv in (self.conv_pred.conv_cls, self.conv_pred.conv_reg)
        )
        points = {"seed_points": seeds, "vote_points": vote_xyz, "aggregated_points": centres}
        return points | self.bbox_coder.split_pred(scores.mT, geometry.mT, centres)

    def batched_losses(
        self, proposals: dict[str, Tensor], boxes: Tensor, labels: Tensor, context: Context
    ) -> dict[str, Tensor]:
        """Return `VoteHead.loss_by_feat`'s terms for padded `boxes` (B, T, 7), normalised within each group."""
        truth = pad_truth(boxes, labels)
        centres, in_a_box = vote_targets(proposals["seed_points"], truth)
        _, vote_errors = self.vote_module.vote_loss(
            proposals["vote_points"].reshape(-1, 1, 3),
            centres.flatten(0, 1),
            dst_weight=group_shares(in_a_box, context).view(-1, 1),
        )

        target = proposal_targets(proposals["aggregated_points"], truth, self.bbox_coder)
        positive = target.distance < self.train_cfg.pos_distance_thr
        decided = group_shares(positive | (target.distance > self.train_cfg.neg_distance_thr), context)
        weight = group_shares(positive, context)
        to_truth, from_truth = self.loss_center(
            proposals["center"], truth.centres, src_weight=weight, dst_weight=group_shares(truth.real, context)
        )
        direction = proposals["dir_res_norm"].take_along_dim(target.direction[..., None], 2)[..., 0]
        size = proposals["size_res_norm"].take_along_dim(target.label[..., None, None], 2)[:, :, 0]
        return {
            "vote_loss": vote_errors.min(1).values.sum(),
            "objectness_loss": self.loss_objectness(proposals["obj_scores"].mT, positive.long(), weight=decided),
            "semantic_loss": self.semantic_loss(proposals["sem_scores"].mT, target.label, weight=weight),
            "center_loss": to_truth + from_truth,
            "dir_class_loss": self.loss_dir_class(proposals["dir_class"].mT, target.direction, weight=weight),
            "dir_res_loss": self.loss_dir_res(direction, target.direction_residual, weight=weight),
            "size_class_loss": self.size_class_loss(proposals["size_class"].mT, target.label, weight=weight),
            "size_res_loss": self.loss_size_res(size, target.size_residual, weight=weight[..., None]),
        }

    def decode(self, proposals: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Return every proposal's box, objectness and class scores. The coder's own `decode` cannot be exported."""

        def best(kind: str, residuals: Tensor, anchors: Tensor) -> Tensor:
            chosen = proposals[f"{kind}_class"].argmax(-1)[..., None, None].expand(-1, -1, -1, anchors.shape[-1])
            return (residuals + anchors).gather(2, chosen)[:, :, 0]

        centre, bins = proposals["center"], self.num_dir_bins
        size = best("size", proposals["size_res"], centre.new_tensor(self.bbox_coder.mean_sizes)).clamp(
            min=_LEAST_BOX_SIDE
        )
        yaw = best(
            "dir", proposals["dir_res"][..., None], torch.arange(bins).to(centre)[:, None] * (2 * torch.pi / bins)
        )
        bottom, yaw = centre[..., 2:] - size[..., 2:] / 2, torch.where(yaw > torch.pi, yaw - 2 * torch.pi, yaw)
        boxes = torch.cat([centre[..., :2], bottom, size, yaw], -1)
        return boxes, proposals["obj_scores"].softmax(-1)[..., 1], proposals["sem_scores"].softmax(-1)

    def detect(self, proposals: dict[str, Tensor], xyz: Tensor) -> list[Detections]:
        """Decode, drop boxes that hold almost none of `xyz` (B, N, 3), and suppress, as `predict_by_feat` does."""
        boxes, objectness, classes = self.decode(proposals)
        occupied = ops.points_in_boxes(xyz, boxes).sum(1, dtype=torch.int32) >= _LEAST_POINTS_IN_BOX
        candidates = occupied & (objectness > self.test_cfg.score_thr)
        kept = ops.nms_3d(boxes, objectness, self.test_cfg.nms_thr, classes.argmax(-1), candidates, aligned=True)
        scenes = zip(*(values.cpu() for values in (kept, boxes, objectness, classes)), strict=True)
        return [self._label(*(values[keep] for values in scene)) for keep, *scene in scenes]

    def _label(self, boxes: Tensor, objectness: Tensor, classes: Tensor) -> Detections:
        if not self.test_cfg.per_class_proposal:
            return Detections(boxes, objectness, classes.argmax(-1))
        labels = torch.arange(self.num_classes).repeat_interleave(len(boxes))
        return Detections(boxes.repeat(self.num_classes, 1), (classes.T * objectness).flatten(), labels)

    def _aggregate(self, xyz: Tensor, features: Tensor, centres: Tensor, context: Context) -> Tensor:
        ball = self.vote_aggregation.groupers[0]
        first, *middle, last = self.vote_aggregation.mlps[0]
        weight = first.conv.weight.flatten(1)
        offset_weight = weight[:, :3] * (1.0 if ball.normalize_xyz else ball.max_radius)
        balls = Balls(xyz, centres, ball.max_radius, ops.ball_query(xyz, centres, ball.max_radius, ball.sample_num))
        edges = context.edges(
            context.points(features).linear(weight[:, 3:]), offset_weight, balls, context.norm(first.norm)
        )
        return _conv_modules(middle, edges, context).pooled_layer(last.conv.weight.flatten(1), context.norm(last.norm))[
            0
        ]


def _conv(conv: Any, features: Tensor, context: Context) -> Tensor:
    """An output layer, in fp32."""
    return context.points(features.float()).linear(conv.weight.flatten(1), conv.bias)


def _conv_modules(modules: Iterable[Any], features: Chain, context: Context) -> Chain:
    for module in modules:
        features = features.layer(module.conv.weight.flatten(1), context.norm(module.norm), module.conv.bias)
    return features


def _check_supported(config: ConfigDict) -> None:
    """Refuse the options of `VoteHead` that VoteNet does not use, since they would be ignored here."""
    losses = ["objectness", "center", "dir_class", "dir_res", "size_class", "size_res", "semantic"]
    check_keys(config, "vote_head", ["num_classes", "bbox_coder", *_SUPPORTED_KEYS, *(f"{n}_loss" for n in losses)])
    for part, (required, optional) in _SUPPORTED_KEYS.items():
        fixed = _FIXED_SETTINGS.get(part, {})
        check_keys(config[part], f"vote_head.{part}", required, [*optional, *fixed])
        for key, value in fixed.items():
            if config[part].get(key, value) != value:
                raise UserError(f"'vote_head.{part}.{key}' must be {value!r}, but is {config[part][key]!r}.")
    for part in ("train_cfg", "test_cfg"):
        check_choice(config[part].sample_mode, f"vote_head.{part}.sample_mode", ("vote", "seed"))
    if len(config.vote_aggregation_cfg.mlp_channels) < 3:
        raise UserError("'vote_head.vote_aggregation_cfg.mlp_channels' needs the input's width and at least two more.")
    if not config.num_classes == config.bbox_coder.num_sizes == len(config.bbox_coder.mean_sizes):
        raise UserError(f"'vote_head.bbox_coder' needs num_sizes and mean_sizes for {config.num_classes} classes.")
