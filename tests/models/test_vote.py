"""Our vote head against mmdet3d's, with the same weights."""

from collections import namedtuple

import numpy as np
import pytest
import torch
from mmdet3d.registry import MODELS
from mmdet3d.structures import DepthInstance3DBoxes
from mmengine.structures import InstanceData

from benchmarks.recipes import stock_config
from polypc_mmdet3d import ops
from polypc_mmdet3d.engine.config import load_config
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.models.layers import Context
from polypc_mmdet3d.ops.backends import has_compiled_mmcv
from polypc_mmdet3d.structures import NO_LABEL
from tests.support import ROOT, assert_near, random_boxes

pytestmark = pytest.mark.skipif(has_compiled_mmcv(), reason="a compiled mmcv has no point ops for a CPU")
Seeds = namedtuple("Seeds", ["xyz", "features"])
TRAIN = Context("det", "train")


def our_config():
    return load_config(ROOT / "configs" / "polypc_base.py").model.tasks.det.head.vote_head


@pytest.fixture
def heads():
    torch.manual_seed(0)
    votenet = stock_config("votenet/votenet_8xb16_sunrgbd-3d.py").model
    stock = MODELS.build(dict(votenet.bbox_head, train_cfg=votenet.train_cfg, test_cfg=votenet.test_cfg))
    ours = MODELS.build(our_config())
    ours.load_state_dict(stock.state_dict())
    return ours, stock


def scenes():
    """Two scenes whose seeds are their first points, away from the origin, in up to five boxes at once."""
    xyz = torch.rand(2, 2000, 3) * torch.tensor([4, 4, 1.5]) + torch.tensor([8, 8, 0])
    xyz = ops.group_points(xyz, ops.furthest_point_sample(xyz, 2000))
    seeds = Seeds(xyz[:, :400].contiguous(), torch.randn(2, 400, 256, requires_grad=True))
    stock_input = dict(
        seed_points=seeds.xyz, seed_features=seeds.features.mT, seed_indices=torch.arange(400).repeat(2, 1)
    )
    boxes = random_boxes(18, np.random.default_rng(0)).view(2, 9, 7) + torch.tensor([10, 10, 0, 0, 0, 0, 0])
    labels = torch.randint(10, (2, 9))
    labels[1, 5:] = NO_LABEL
    return xyz, seeds, stock_input, boxes, labels


def test_losses_and_gradients_match_stock(heads):
    ours, stock = heads
    xyz, seeds, stock_input, boxes, labels = scenes()
    assert ops.points_in_boxes(seeds.xyz, boxes).sum(-1).max() > 3
    truth = [
        InstanceData(bboxes_3d=DepthInstance3DBoxes(some[named >= 0]), labels_3d=named[named >= 0])
        for some, named in zip(boxes, labels, strict=True)
    ]
    expected = stock.loss_by_feat(list(xyz), stock(stock_input), truth, [None] * 2, [None] * 2)
    found = ours.batched_losses(ours.propose(*seeds, TRAIN), boxes, labels, TRAIN)
    assert all(expected.values())
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=0)
    assert_near(*(torch.autograd.grad(sum(each.values()), seeds.features)[0] for each in (found, expected)), 1e-3)


@pytest.mark.parametrize("per_class", [True, False])
@torch.no_grad()
def test_boxes_match_stock(heads, per_class):
    ours, stock = heads
    ours.test_cfg.per_class_proposal = stock.test_cfg.per_class_proposal = per_class
    xyz, seeds, stock_input, _, _ = scenes()
    for _ in range(40):  # Settles the norms, so that scores differ by more than rounding.
        stock(stock_input)
    stock.conv_pred.conv_reg.weight *= 0.3  # Keeps sizes positive.
    ours.load_state_dict(stock.state_dict())
    expected = stock.eval().predict_by_feat(list(xyz), stock(stock_input), [{"box_type_3d": DepthInstance3DBoxes}] * 2)
    for found, scene in zip(ours.detect(ours.propose(*seeds, Context("det")), xyz), expected, strict=True):
        assert 5 < len(scene) / (10 if per_class else 1) < 256
        torch.testing.assert_close(
            tuple(found), (scene.bboxes_3d.tensor, scene.scores_3d, scene.labels_3d), rtol=1e-4, atol=1e-4
        )


def test_padding_and_empty_scenes_put_no_box_at_the_origin(heads):
    ours, _ = heads
    _, seeds, _, boxes, labels = scenes()
    proposals = ours.propose(seeds.xyz - torch.tensor([10, 10, 0]), seeds.features, TRAIN)
    for padding in (0, 3):
        empty = ours.batched_losses(proposals, torch.zeros(2, padding, 7), torch.full((2, padding), NO_LABEL), TRAIN)
        assert [name for name, loss in empty.items() if loss] == ["objectness_loss"]
    boxes, labels = boxes[:, :2] - torch.tensor([9, 9, 0, 0, 0, 0, 0]), labels[:, :2]
    padded = torch.cat([boxes, torch.zeros(2, 1, 7)], 1), torch.cat([labels, torch.full((2, 1), NO_LABEL)], 1)
    torch.testing.assert_close(
        ours.batched_losses(proposals, *padded, TRAIN), ours.batched_losses(proposals, boxes, labels, TRAIN)
    )


@torch.no_grad()
def test_zero_features_and_negative_sizes_give_sound_boxes(heads):
    ours, _ = heads
    xyz, seeds, _, _, _ = scenes()
    for parameter in ours.vote_module.conv_out.parameters():
        parameter.zero_()
    proposals = ours.propose(seeds.xyz, torch.zeros_like(seeds.features), Context("det"))
    assert all(values.isfinite().all() for values in proposals.values())
    proposals["size_res"][..., 2] = -9
    proposals["center"][..., 2] = xyz[..., 2] = 0
    found, _ = ours.detect(proposals, xyz)
    assert len(found.boxes) and (found.boxes[:, 3:6] > 0).all()


def test_options_that_would_be_ignored_are_refused():
    config = our_config()
    config.vote_module_cfg.vote_per_seed = 2
    with pytest.raises(UserError, match="vote_per_seed"):
        MODELS.build(config)
