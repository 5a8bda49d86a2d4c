import numpy as np
import pytest
import torch
from mmdet3d.models.layers import aligned_3d_nms
from mmdet3d.structures import DepthInstance3DBoxes
from shapely import Polygon

from polypc_mmdet3d import ops
from tests.support import random_boxes


def shapely_iou(a, b):
    footprints = [Polygon(DepthInstance3DBoxes(box[None]).corners[0, [0, 3, 7, 4], :2]) for box in (a, b)]
    shared = footprints[0].intersection(footprints[1]).area * max(0, min(a[2] + a[5], b[2] + b[5]) - max(a[2], b[2]))
    return float(shared / (a[3:6].prod() + b[3:6].prod() - shared))


def test_iou_matches_shapely():
    boxes = random_boxes(25, np.random.default_rng(0))
    expected = torch.tensor([[shapely_iou(a, b) for b in boxes] for a in boxes])
    torch.testing.assert_close(ops.box_iou_3d(boxes, boxes), expected)


@pytest.mark.parametrize(
    ("other", "iou"),
    [
        ([0, 0, 0, 2, 1, 1, 0], 1),
        ([0, 0, 0, 2, 1, 1, torch.pi], 1),
        ([0, 0, 0, 2, 1, 1, torch.pi / 2], 1 / 3),
        ([1, 0, 0, 2, 1, 1, 0], 1 / 3),
        ([2, 0, 0, 2, 1, 1, 0], 0),
        ([0, 0, 0, 0, 0, 0, 0], 0),
    ],
)
def test_iou_of_boxes_that_share_edges(other, iou):
    boxes = torch.tensor([[0.0, 0, 0, 2, 1, 1, 0], other])
    ious = ops.box_iou_3d(boxes, boxes)
    assert [ious[0, 1], ious[1, 0]] == pytest.approx([iou, iou], abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_batched_nms_is_greedy_nms(seed):
    random = np.random.default_rng(seed)
    boxes = random_boxes(180, random, spread=2).view(3, 60, 7)
    scores, labels = torch.tensor(random.random((3, 60))), torch.tensor(random.integers(2, size=(3, 60)))
    rotated, aligned = (ops.nms_3d(boxes, scores, 0.1, labels, aligned=flag) for flag in (False, True))
    for scene in range(3):
        corners = DepthInstance3DBoxes(boxes[scene]).corners
        stock = aligned_3d_nms(torch.cat([corners.amin(1), corners.amax(1)], 1), scores[scene], labels[scene], 0.1)
        assert aligned[scene].nonzero().flatten().tolist() == sorted(stock.tolist())
        clashes = (ops.box_iou_3d(boxes[scene], boxes[scene]) > 0.1) & (labels[scene, :, None] == labels[scene])
        kept = []
        for box in scores[scene].argsort(descending=True).tolist():
            if not clashes[box, kept].any():
                kept.append(box)
        assert rotated[scene].nonzero().flatten().tolist() == sorted(kept)
