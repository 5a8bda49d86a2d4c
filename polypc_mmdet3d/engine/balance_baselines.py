"""The weightings and mergings that the paper's Table 8 compares with TGB. `TGBHook` takes any pair of them."""

from dataclasses import dataclass

import torch
from mmdet3d.registry import TASK_UTILS
from torch import Tensor

from polypc_mmdet3d.engine.balance import LEAST_LOSS, Weighting


@TASK_UTILS.register_module()
class EvenWeights:
    def __call__(self, last: Tensor, before: Tensor) -> Weighting:
        return Weighting.even(len(last))


@TASK_UTILS.register_module()
@dataclass(frozen=True)
class DynamicWeightAverage:
    """DWA (Liu et al., CVPR 2019): a task whose loss falls slowly weighs more."""

    temperature: float = 2.0

    def __call__(self, last: Tensor, before: Tensor) -> Weighting:
        rates = last / before.clamp(min=LEAST_LOSS)
        weights = len(rates) * (rates / self.temperature).softmax(0)
        return Weighting(weights, weights, int(rates.argmax()))


@TASK_UTILS.register_module()
class MeanGradient:
    def __call__(self, gradients: Tensor, sampled: Tensor, hardest: int | None, seed: int) -> Tensor:
        return gradients.mean(0)


@TASK_UTILS.register_module()
class PCGrad:
    """Yu et al., NeurIPS 2020: project each gradient off those that it opposes, in random order, and sum.

    A projected gradient is a mix of the given ones, so only their products and the mix are needed.
    """

    def __call__(self, gradients: Tensor, sampled: Tensor, hardest: int | None, seed: int) -> Tensor:
        products, random = (gradients @ gradients.T).cpu(), torch.Generator().manual_seed(seed)
        mixes = torch.eye(len(gradients))
        for task, mix in enumerate(mixes):
            for other in torch.randperm(len(gradients), generator=random).tolist():
                if other != task and (overlap := mix @ products[other]) < 0:
                    mix[other] -= overlap / products[other, other]
        return mixes.sum(0).to(gradients) @ gradients
