"""Our sampling and augmentation against the mmdet3d transforms that they replace."""

import numpy as np
import pytest
import torch
from mmdet3d.datasets.transforms import GlobalRotScaleTrans, IndoorPatchPointSample, RandomFlip3D
from mmdet3d.structures import DepthInstance3DBoxes
from mmdet3d.structures.points import DepthPoints
from scipy.stats import ks_2samp

from polypc_mmdet3d.datasets.blocks import draw_rows
from polypc_mmdet3d.datasets.cloud import Cloud
from polypc_mmdet3d.datasets.transforms import RandomPose
from polypc_mmdet3d.seeding import seeded_numpy
from polypc_mmdet3d.tasks.segmentation import Segmentation
from tests.support import random_boxes


@pytest.mark.parametrize("seed", range(8))
def test_random_pose_is_the_stock_flip_rotation_and_scale(seed):
    def scene():
        random = np.random.default_rng(0)
        return {
            "points": DepthPoints(random.random((50, 3))),
            "gt_bboxes_3d": DepthInstance3DBoxes(random_boxes(4, random)),
        }

    with seeded_numpy(seed):
        ours = RandomPose(flip=0.5, rotation=1.0, scale=(0.8, 1.2), shift=0.1)(scene())
    with seeded_numpy(seed):
        stock = GlobalRotScaleTrans(1.0, [0.8, 1.2], 0.1)(
            RandomFlip3D(sync_2d=False, flip_ratio_bev_horizontal=0.5)(scene())
        )
    for key in ours:
        torch.testing.assert_close(ours[key].tensor, stock[key].tensor)


def test_rows_are_drawn_evenly_and_repeat_only_when_they_must():
    with seeded_numpy(0):
        draws = np.array([draw_rows(10, 4) for _ in range(4000)])
        assert sorted(np.bincount(draw_rows(5, 12))) == [2, 2, 2, 3, 3]
    assert all(len(set(row)) == 4 for row in draws)
    assert all(abs(np.bincount(column) - 400).max() < 80 for column in draws.T)


@pytest.mark.parametrize("least_points", [None, 1500])
def test_blocks_have_the_stock_distribution(least_points):
    """Half of this room is too sparse to pass the test, and one strip is unlabelled."""
    random = np.random.default_rng(0)
    xyz = np.vstack([random.random((16000, 3)) * [2, 3, 3], random.random((5000, 3)) * [3, 3, 3] + [2, 0, 0]])
    points = np.hstack([xyz, xyz * 255]).astype(np.float32)  # The colour says where a point was.
    labels = np.where(xyz[:, 1] < 0.7, 9, 0)
    ours, cloud = Segmentation(128, ignore_index=9, least_points=least_points), Cloud(points, labels)
    stock = IndoorPatchPointSample(128, 1.0, ignore_index=9, min_unique_num=least_points)
    room = DepthPoints(points / [1, 1, 1, 255, 255, 255], 6, {"color": [3, 4, 5]})
    with seeded_numpy(0):
        found = torch.stack([ours.sample(cloud, lambda results: results).points for _ in range(400)])
        expected = torch.stack(
            [stock({"points": room, "pts_semantic_mask": labels})["points"].tensor for _ in range(400)]
        )
    assert 0.69 < found[..., :2].abs().max() <= 0.7001
    for channel in (0, 1, 3, 4, 5):
        for figure in (torch.mean, torch.std):
            assert ks_2samp(figure(found[..., channel], 1), figure(expected[..., channel], 1)).pvalue > 0.001
