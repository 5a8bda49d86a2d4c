import multiprocessing

import pytest
import torch

from polypc_mmdet3d.engine import runs
from polypc_mmdet3d.engine.optim_wrapper import MultiTaskOptimWrapper
from polypc_mmdet3d.engine.ranks import share_groups
from tests.support import assert_near, small_config

PAPER = {"cls": 8, "seg": 8, "det": 8}
EVEN, UNEVEN = {"cls": 1, "seg": 1, "det": 1}, {"cls": 1, "seg": 1, "det": 4}


def test_24_ranks_get_one_group_each():
    shares = share_groups(PAPER, EVEN, 24)
    assert shares == [{task: range(group, group + 1)} for task in PAPER for group in range(8)]


@pytest.mark.parametrize("ranks", [1, 2, 5, 7, 23, 40])
@pytest.mark.parametrize("costs", [EVEN, UNEVEN])
def test_every_group_has_exactly_one_rank(ranks, costs):
    shares = share_groups(PAPER, costs, ranks)
    assert len(shares) == ranks
    for task in PAPER:
        assert [group for share in shares for group in share.get(task, [])] == list(range(8))


def test_costly_groups_get_more_ranks():
    assert [sum(map(len, share.values())) for share in share_groups(PAPER, UNEVEN, 12)] == [4] * 4 + [1] * 8


def run_rank(rank, ranks, folder):
    """One step at a learning rate of zero, so that validation sees the same weights whatever the rounding."""
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{folder}/rendezvous", rank=rank, world_size=ranks)
    reduce, steps = MultiTaskOptimWrapper.reduce, []
    MultiTaskOptimWrapper.reduce = lambda self: (reduce(self), steps.append(self.gradients.clone()))
    runner = runs.train(small_config(folder, {"launcher": "pytorch", "optim_wrapper.optimizer.lr": 0.0}))
    layout = runner.optim_wrapper.layout
    parts = [part for step in steps for part in (*layout.shared(step), *layout.private(step), step[-4:-1])]
    torch.save((parts, runner.val_loop.scores, dict(runner.model.named_buffers())), folder / f"rank{rank}.pt")


def run_ranks(ranks, folder):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["polypc_mmdet3d.plugin", "polypc_mmdet3d.engine.runs"])
    torch.multiprocessing.start_processes(run_rank, (ranks, folder), ranks, start_method="forkserver")
    return [torch.load(folder / f"rank{rank}.pt") for rank in range(ranks)]


@pytest.fixture(scope="module")
def one_rank(tmp_path_factory):
    return run_ranks(1, tmp_path_factory.mktemp("one"))[0]


@pytest.mark.parametrize("ranks", [2, 3, 11])
def test_gradients_statistics_and_scores_do_not_depend_on_the_ranks(one_rank, ranks, tmp_path):
    groups = {"cls": 2, "seg": 2, "det": 6}
    assert sum("det" in share for share in share_groups(groups, EVEN, ranks)) > 1
    for gradients, scores, statistics in run_ranks(ranks, tmp_path):
        for found, expected in zip(gradients, one_rank[0], strict=True):
            assert expected.any()
            assert_near(found, expected, 1e-5)
        assert scores == one_rank[1]
        torch.testing.assert_close(statistics, one_rank[2], rtol=0, atol=0)
