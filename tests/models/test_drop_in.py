import pytest
import torch

from benchmarks import peers
from benchmarks.recipes import stock_config
from polypc_mmdet3d.tasks.task import build_tasks
from tests.support import assert_near, small_config


def stock_model(task):
    config = stock_config(peers.CONFIGS[task]).model
    config.backbone.update(type="ResSABackbone", num_points=(128, 64, 32, 16), depth=1)
    if task == "det":
        config.bbox_head.vote_aggregation_cfg.num_point = 32
    torch.manual_seed(0)
    return peers.build(config), build_tasks(small_config().model.tasks)[task].training_batch(0, 0, range(2))


@pytest.mark.parametrize("task", ["det", "seg"])
def test_a_stock_model_learns_with_it(task):
    model, batch = stock_model(task)
    model.init_weights()
    optimiser, losses = torch.optim.Adam(model.parameters(), 0.002), []
    for _ in range(12):
        optimiser.zero_grad()
        losses.append(peers.loss_on(task, batch)(model))
        losses[-1].backward()
        optimiser.step()
    assert all(each.grad is not None for each in model.parameters()) and losses[-1] < 0.9 * losses[0]
    assert len(peers.predict(task, model.eval(), batch.points)) == 2


def test_it_keeps_running_statistics_and_says_where_its_seeds_are():
    model, batch = stock_model("det")
    with torch.no_grad():
        trained = [model.backbone(batch.points) for _ in range(90)][-1]
        found = model.backbone.eval()(batch.points)
    assert_near(found["fp_features"][-1], trained["fp_features"][-1], 0.1)
    assert torch.equal(batch.points[..., :3].take_along_dim(found["fp_indices"][-1][..., None], 1), found["fp_xyz"][-1])
