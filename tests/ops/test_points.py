import numpy as np
import pytest
import torch

from polypc_mmdet3d import ops
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.ops import backends, cpu, reference
from polypc_mmdet3d.ops.parity import check_parity
from tests.support import outside_path

CPU = torch.device("cpu")
GPU_BACKENDS = ["triton", "mmcv"] if backends.has_compiled_mmcv() else ["triton"]
BACKENDS = [("reference", "cpu"), ("numba", "cpu")] + [
    (name, "cuda") for name in GPU_BACKENDS if torch.cuda.is_available()
]


@pytest.fixture(params=BACKENDS, ids=lambda pair: pair[0])
def device(request):
    with ops.use_backend(request.param[0]):
        yield torch.device(request.param[1])


@pytest.mark.parametrize("seed", range(3))
def test_backend_matches_the_reference(device, seed):
    check_parity(backends.backend(device), device, seed)


@pytest.mark.parametrize("seed", range(20))
def test_numba_breaks_ties_as_the_reference_does(seed):
    random = np.random.default_rng(seed)
    size, steps = random.integers(3, 900), random.integers(1, 12)
    xyz = torch.tensor(random.integers(0, steps, (2, size, 3)) * random.choice([0, 0.1, 25], 3), dtype=torch.float32)
    centres = xyz[:, : size // 2 + 3].contiguous() + 0.1 * (seed % 2)
    for op, arguments in {
        "furthest_point_sample": (xyz, 200),
        "ball_query": (xyz, centres, 0.2, 7),
        "three_nn": (xyz, centres),
    }.items():
        torch.testing.assert_close(getattr(cpu, op)(*arguments), getattr(reference, op)(*arguments))


@pytest.mark.parametrize("case", ["room_20000", "block_4096", "object_1024", "repeats_1000"])
def test_ops_give_what_mmcv_gave(device, case):
    with np.load(outside_path("POLYPC_MMCV_OUTPUTS")) as stored:
        names = [key.partition(".")[2] for key in stored if key.startswith(case)]
        given = {name: torch.tensor(stored[f"{case}.{name}"], device=device)[None] for name in names}
    xyz = given["xyz"]
    centres = xyz[:, given["fps"][0]]
    ours = xyz[:, ops.furthest_point_sample(xyz, centres.shape[1])[0]]
    assert (ours != centres).any(-1).sum() <= 2  # Rounding swaps one near-tie in the room.
    (ball,) = (name for name in names if name.startswith("ball"))
    radius, k = ball.removeprefix("ball_r").split("_k")
    assert torch.equal(ops.ball_query(xyz, centres, float(radius), int(k)), given[ball].long())
    distances, index = ops.three_nn(xyz[:, :2048], centres)
    torch.testing.assert_close(distances, given["three_nn_dist"])
    assert torch.equal(index, given["three_nn_index"].long())
    assert torch.equal(ops.points_in_boxes(xyz, given["boxes"]), given["in_boxes"])
    torch.testing.assert_close(ops.box_iou_3d(given["boxes"], given["boxes"]), given["iou3d"])


def test_sampling_a_sampled_cloud_gives_its_prefix(device):
    xyz = torch.rand(2, 500, 3, generator=torch.Generator().manual_seed(0)).to(device)
    sampled = ops.group_points(xyz, ops.furthest_point_sample(xyz, 100))
    assert ops.furthest_point_sample(sampled, 40).tolist() == [list(range(40))] * 2


def test_worked_examples(device):
    line = torch.tensor([[[0.0, 0, 0], [1, 0, 0], [4, 0, 0], [1, 0, 0]]], device=device)
    assert ops.furthest_point_sample(line, 5).tolist() == [[0, 2, 1, 0, 0]]
    centres = torch.tensor([[[1.0, 0, 0], [9, 9, 9]]], device=device)
    assert ops.ball_query(line, centres, 1.0, 3).tolist() == [[[1, 3, 1], [0, 0, 0]]]
    box = torch.tensor([[[0.0, 0, 0, 2, 2, 1, 0]]], device=device)
    rim = torch.tensor([[[1.0, 0, 0.5], [0, 0, 0], [0, 0, 1], [0, 0, 1.01]]], device=device)
    assert ops.points_in_boxes(rim, box).flatten().tolist() == [False, True, True, False]
    assert ops.points_in_boxes(rim, box[:, :0]).shape == (1, 4, 0)


@pytest.mark.parametrize("poison", [torch.nan, torch.inf, -torch.inf])
@pytest.mark.parametrize("every", [1, 7])
def test_indices_stay_in_range_when_training_diverges(device, poison, every):
    xyz = torch.linspace(0, 1, 900, device=device).view(1, 300, 3)
    xyz[:, ::every] = poison
    for index in ops.furthest_point_sample(xyz, 50), ops.ball_query(xyz, xyz, 0.1, 5), ops.three_nn(xyz, xyz)[1]:
        assert index.min() >= 0 and index.max() < 300


def test_wrong_arguments_are_named():
    with pytest.raises(ValueError, match=r"xyz of shape \(B, N, 3\).*\(5, 3\)"):
        ops.furthest_point_sample(torch.zeros(5, 3), 2)
    with pytest.raises(IndexError, match="0 to 4"):
        ops.group_points(torch.zeros(1, 5, 2), torch.tensor([[5]]))
    with ops.use_backend("nunba"), pytest.raises(UserError, match="numba"):
        backends.backend(CPU)
    with ops.use_backend("mmcv"), pytest.raises(UserError, match="'mmcv' backend"):
        backends.backend(CPU)


def test_a_gpu_gets_triton_only_once_it_has_passed_there(monkeypatch):
    def fail(*_):
        raise AssertionError("ball_query differs")

    monkeypatch.setattr(backends, "_load", lambda *_: cpu)
    monkeypatch.setattr(backends, "has_bf16", lambda _: True)
    monkeypatch.setattr(backends, "check_chain_parity", lambda *_: None)
    monkeypatch.setattr(backends, "check_parity", lambda *_: None)
    assert backends._default.__wrapped__(torch.device("cuda")) == "triton"
    monkeypatch.setattr(backends, "check_parity", fail)
    with pytest.warns(UserWarning, match="ball_query differs"):
        assert backends._default.__wrapped__(torch.device("cuda")) == "reference"
