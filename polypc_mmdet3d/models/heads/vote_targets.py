"""VoteNet's training targets, for all scenes at once and for the seeds only."""

from typing import Any, NamedTuple

import torch
from mmdet3d.structures import DepthInstance3DBoxes
from torch import Tensor

from polypc_mmdet3d import ops
from polypc_mmdet3d.structures import NO_LABEL

_FAR_AWAY = 1e4


class Truth(NamedTuple):
    """Boxes (B, T, 7) and labels (B, T), at least one a scene. Padding lies where it is never the nearest box."""

    boxes: Tensor
    labels: Tensor
    real: Tensor
    centres: Tensor


class ProposalTargets(NamedTuple):
    """For each proposal (B, P), the distance to the nearest true box and that box as the coder writes it."""

    distance: Tensor
    label: Tensor
    size_residual: Tensor
    direction: Tensor
    direction_residual: Tensor


def pad_truth(boxes: Tensor, labels: Tensor) -> Truth:
    if not labels.shape[1]:
        boxes, labels = boxes.new_zeros(len(boxes), 1, 7), labels.new_full((len(labels), 1), NO_LABEL)
    real = labels != NO_LABEL
    boxes = torch.cat([torch.where(real[..., None], boxes[..., :3], _FAR_AWAY), boxes[..., 3:]], -1)
    centres = torch.cat([boxes[..., :2], boxes[..., 2:3] + boxes[..., 5:6] / 2], -1)
    return Truth(boxes, labels.clamp(min=0), real, centres)


def vote_targets(seeds: Tensor, truth: Truth) -> tuple[Tensor, Tensor]:
    """Return three centres that each seed may vote for, (B, S, 3, 3), and whether it lies in a box, (B, S).

    The centres are those of the first, the second and the last box that hold the seed.
    """
    holders_so_far = ops.points_in_boxes(seeds, truth.boxes).cumsum(-1)
    holders = holders_so_far[..., -1:]
    wanted = torch.cat([holders.clamp(max=1), holders.clamp(max=2), holders], -1)
    return ops.group_points(truth.centres, torch.searchsorted(holders_so_far, wanted)), holders[..., 0] > 0


def proposal_targets(proposals: Tensor, truth: Truth, coder: Any) -> ProposalTargets:
    squared, nearest = (proposals.detach()[:, :, None] - truth.centres[:, None]).square().sum(-1).min(-1)
    label = truth.labels.gather(1, nearest)
    boxes = DepthInstance3DBoxes(ops.group_points(truth.boxes, nearest).flatten(0, 1))
    _, _, size_residual, direction, direction_residual = coder.encode(boxes, label.flatten())
    return ProposalTargets(
        (squared + 1e-6).sqrt(),
        label,
        size_residual.view(*label.shape, 3) / proposals.new_tensor(coder.mean_sizes)[label],
        # Rounding can put an angle just below a full turn into a bin past the last.
        direction.view_as(label).clamp(max=coder.num_dir_bins - 1),
        direction_residual.view_as(label) / (torch.pi / coder.num_dir_bins),
    )
