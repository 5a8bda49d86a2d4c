import numpy as np
import pytest
import torch

from polypc_mmdet3d import ops
from polypc_mmdet3d.datasets.frames import moved_rows, robust_bounds, scene_origin, to_shape_frame
from polypc_mmdet3d.datasets.generated.rooms import make_room
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.tasks.segmentation import Segmentation
from polypc_mmdet3d.tasks.task import build_tasks
from tests.support import small_config


def small_tasks(options=None):
    return build_tasks(small_config(options=options).model.tasks)


def in_scene_frame(xyz):
    return moved_rows(xyz, np.arange(len(xyz), dtype=np.int32), scene_origin(robust_bounds(xyz)))


@pytest.mark.parametrize("seed", range(3))
def test_frames_ignore_position_and_a_stray_point(seed):
    xyz = make_room(np.random.default_rng(seed)).points[:, :3].astype(np.float64).round(3)
    assert np.array_equal(in_scene_frame(xyz + np.array([7e5, 4.5e6, 100])), in_scene_frame(xyz))
    strayed = np.vstack([xyz, [1000, 0, -1000]])
    np.testing.assert_allclose(in_scene_frame(strayed)[:-1], in_scene_frame(xyz), atol=0.005)
    np.testing.assert_allclose(to_shape_frame(strayed)[:-1], to_shape_frame(xyz), atol=0.005)


@pytest.mark.parametrize("name", ["cls", "seg", "det"])
def test_a_batch_depends_on_seed_step_and_position_alone(name):
    task = small_tasks()[name]
    np.random.seed(1)
    whole = task.training_batch(0, 3, range(2))
    assert np.random.random() == np.random.RandomState(1).random()
    part = small_tasks()[name].training_batch(0, 3, range(1, 2))
    assert torch.equal(whole.groups(1, 2).points, part.points) and whole.seeds[1:] == part.seeds
    assert part.points.shape == (task.group_size, task.kind.num_points, task.kind.channels)
    for seed, step in (1, 3), (0, 4):
        assert not torch.equal(task.training_batch(seed, step, range(1, 2)).points, part.points)
    assert torch.equal(task.scoring_sample("val", 0).points, task.scoring_sample("val", 0).points)


def test_augmented_boxes_still_hold_their_furniture():
    augment = [
        dict(type="RandomFlip3D", sync_2d=False, flip_ratio_bev_horizontal=0.5),
        dict(type="GlobalRotScaleTrans"),
    ]
    task = small_tasks({"model.tasks.det.augment": augment, "model.tasks.det.kind.num_points": 6000})["det"]
    batch = task.training_batch(0, 0, range(6))
    boxes = batch.boxes + torch.tensor([0, 0, -0.02, 0.04, 0.04, 0.04, 0])
    assert ops.points_in_boxes(batch.points[..., :3], boxes).sum(1)[batch.labels >= 0].min() >= 400


@pytest.mark.parametrize(
    ("size", "extent", "stride"), [(1, 1, 0.7), (50, 0.1, 1.4), (3000, 6, 0.7), (3000, 6, 1.4), (300, 2000, 0.5)]
)
def test_blocks_reach_every_point_and_are_as_wide_as_in_training(size, extent, stride):
    points = torch.rand(size, 9, generator=torch.Generator().manual_seed(0))
    points[:, :2] = (points[:, :2] - 0.5) * extent

    def network(blocks):
        assert blocks.shape[1:] == (64, 9) and blocks[..., :2].abs().max() <= 0.701
        return torch.nn.functional.one_hot(1 + (blocks[..., 3] > 0.5), 3).float()

    (labels,) = Segmentation(64, 1.4, stride).predict(network, [points], batch_size=8)
    assert torch.equal(labels, 1 + (points[:, 3] > 0.5))


def test_a_label_out_of_range_is_named():
    task = small_tasks()["cls"]
    task.dataset("train").metainfo["classes"] = ("one",)
    with pytest.raises(UserError, match=r"model\.tasks\.cls\.dataset.*outside its 1 classes"):
        task.training_batch(0, 0, range(2))
