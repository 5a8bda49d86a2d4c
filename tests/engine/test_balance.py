from math import exp

import pytest
import torch
from torchjd import aggregation

from polypc_mmdet3d.engine.balance import DirectionHomogenisation, MagnitudeHomogenisation, sign_conflict
from polypc_mmdet3d.engine.balance_baselines import DynamicWeightAverage, PCGrad


def test_equations_2_to_6():
    # The total fell from 20 to 10, so the rates are (1/4, 3/4, 6/12) over 1/2.
    weighting = MagnitudeHomogenisation()(last=torch.tensor([1.0, 3, 6]), before=torch.tensor([4.0, 4, 12]))
    total = exp(0.25) + exp(0.75) + exp(0.5)
    priorities = [3 * exp(0.25) / total, 3 * exp(0.75) / total, 3 * exp(0.5) / total]
    assert weighting.priorities.tolist() == pytest.approx(priorities)
    assert weighting.weights.tolist() == pytest.approx(
        [priorities[0] * 10 / 3, priorities[1] * 10 / 9, priorities[2] * 10 / 18]
    )
    assert weighting.hardest == 1


def test_a_loss_of_zero_leaves_the_weights_finite():
    assert MagnitudeHomogenisation()(torch.tensor([0.0, 1]), torch.tensor([0.0, 2])).weights.isfinite().all()


def test_equations_8_to_10():
    gradients = torch.tensor([[3.0, -3, 3, 3], [6, 6, 0, 0], [-9, 9, -9, 9]])
    sampled = torch.ones(3, 4, dtype=torch.bool)
    sampled[1, 2] = False  # So the hardest task has no vote on the third element, but a zero for the fourth.
    assert DirectionHomogenisation()(gradients, sampled, 1, 0).tolist() == [3, 5, -2, 0]
    assert DirectionHomogenisation()(gradients, sampled, None, 0).tolist() == [0, 4, -2, 4]
    assert sign_conflict(gradients, sampled) == 3 / 4


@pytest.mark.parametrize("seed", range(10))
def test_pcgrad_matches_torchjd(seed):
    gradients = torch.randn(2 + seed % 4, 6, generator=torch.Generator().manual_seed(seed))
    torch.manual_seed(seed)
    torch.testing.assert_close(PCGrad()(gradients, None, None, seed), aggregation.PCGrad()(gradients))


def test_dwa():
    weights = DynamicWeightAverage()(last=torch.tensor([1.0, 3]), before=torch.tensor([2.0, 2])).weights
    assert weights.tolist() == pytest.approx([2 / (1 + exp(0.5)), 2 / (1 + exp(-0.5))])
