import numpy as np
import pytest
import torch

from polypc_mmdet3d.models.entangled import EntangledConv


@pytest.mark.parametrize("seed", range(25))
def test_tasks_share_the_corner_and_nothing_else(seed):
    random = np.random.default_rng(seed)
    corner, *shapes = (tuple(shape) for shape in random.integers(1, 7, (4, 2)).tolist())
    extents = dict(zip(["train", "keys", "c"], shapes, strict=True))
    conv = EntangledConv(corner, extents)
    stored = torch.nn.utils.parameters_to_vector(conv.parameters())
    torch.nn.utils.vector_to_parameters(torch.arange(len(stored), dtype=torch.float32), conv.parameters())

    private = []
    for task, extent in extents.items():
        whole = conv.matrix(task, *extent)
        overlap = whole[: corner[0], : corner[1]]
        assert whole.shape == extent
        assert torch.equal(overlap, conv.shared[: extent[0], : extent[1]])
        private += set(whole.flatten().tolist()) - set(overlap.flatten().tolist())

        rows, columns = (random.integers(1, most + 1) for most in extent)
        assert torch.equal(conv.matrix(task, rows, columns), whole[:rows, :columns])
        used = [usage.parameter[: usage.rows, : usage.columns].flatten() for usage in conv.usage(task, rows, columns)]
        assert sorted(torch.cat(used).tolist()) == sorted(whole[:rows, :columns].flatten().tolist())
    assert len(private) == len(set(private)) == len(stored) - corner[0] * corner[1]
