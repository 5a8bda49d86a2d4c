import numpy as np
import pytest
import torch

from polypc_mmdet3d.ops import cpu, reference
from polypc_mmdet3d.ops.backends import backend, use_backend
from polypc_mmdet3d.ops.cpu import pooling
from polypc_mmdet3d.ops.cpu.matmul import matmul
from polypc_mmdet3d.ops.parity import check_chain_parity

each_mode = pytest.mark.parametrize("mode", ["train", "calibrate", "predict"])


@each_mode
@pytest.mark.parametrize("seed", range(4))
def test_fused_chains_match_plain_ones_on_a_cpu(mode, seed, monkeypatch):
    monkeypatch.setattr(pooling, "_MOST_KEPT", seed % 2 * 2**30)  # Both storing the widest tensor and not.
    check_chain_parity(cpu.layers, torch.device("cpu"), torch.float32, mode, seed)


@each_mode
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_fused_chains_match_plain_ones_on_a_gpu(mode, dtype):
    with use_backend("triton"):
        check_chain_parity(backend(torch.device("cuda")).layers, torch.device("cuda"), dtype, mode)


@pytest.mark.parametrize("seed", range(20))
def test_matmul_on_awkward_sizes(seed):
    random = np.random.default_rng(seed)
    rows, depth, width = random.integers(1, 40), random.integers(1, 70), 16 * random.integers(1, 11)
    a, b, c = (random.random(shape, np.float32) for shape in [(2 * depth, 2 * rows), (depth, width), (rows + 1, width)])
    a, expected = a[::2, ::2].T, c.copy()
    expected[:rows] = a @ b + seed % 2 * c[:rows]
    matmul(a, b, c, bool(seed % 2))
    np.testing.assert_allclose(c, expected, rtol=1e-5)


def test_the_adamw_kernel_matches_the_reference():
    torch.manual_seed(0)
    weights, states = torch.randn(40000).repeat(2, 1), torch.zeros(2, 3, 40000)
    for _ in range(8):
        gradient, mask = torch.randn(40000), (torch.rand(400) < 0.6).repeat_interleave(100)
        for module, own, state in zip((cpu, reference), weights, states, strict=True):
            module.masked_adamw(own, gradient, mask, *state, 0.008, 0.9, 0.999, 1e-8, 0.05)
    torch.testing.assert_close((weights[0], states[0]), (weights[1], states[1]))
