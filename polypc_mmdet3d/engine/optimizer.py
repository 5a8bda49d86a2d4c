"""AdamW that leaves unsampled elements exactly as they are."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from mmdet3d.registry import OPTIMIZERS
from torch import Tensor


@OPTIMIZERS.register_module()
class MaskedAdamW(torch.optim.Optimizer):
    """Where the mask is off there is no decay and no drift of the moments. Each element counts its own steps."""

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(params, dict(lr=lr, betas=betas, eps=eps, weight_decay=weight_decay))

    @torch.no_grad()
    def step(self, masks: Sequence[Tensor]) -> None:  # type: ignore[override]
        """Take one boolean mask for each parameter, in order."""
        parameters = [(group, parameter) for group in self.param_groups for parameter in group["params"]]
        for (group, parameter), mask in zip(parameters, masks, strict=True):
            self._update(parameter, mask.to(parameter.dtype), group)

    def _update(self, parameter: Any, on: Tensor, group: dict[str, Any]) -> None:
        state = self.state[parameter]
        if not state:
            state.update({name: torch.zeros_like(parameter) for name in ("count", "exp_avg", "exp_avg_sq")})
        first, second = group["betas"]
        count = state["count"].add_(on).clamp(min=1)
        mean = state["exp_avg"].lerp_(parameter.grad, on * (1 - first)) / _bias(first, count)
        square = state["exp_avg_sq"].lerp_(parameter.grad.square(), on * (1 - second)) / _bias(second, count)
        direction = mean.div_(square.sqrt_().add_(group["eps"])).add_(parameter, alpha=group["weight_decay"])
        parameter.addcmul_(direction, on, value=-group["lr"])


def _bias(beta: float, count: Tensor) -> Tensor:
    """1 - beta ** count, without the cancellation that fp32 suffers at small counts."""
    return (count * torch.tensor(beta, dtype=torch.float64).log().item()).expm1_().neg_()
