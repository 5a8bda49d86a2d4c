"""AdamW that leaves unsampled elements exactly as they are."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from mmdet3d.registry import OPTIMIZERS
from torch import Tensor

from polypc_mmdet3d.ops import reference
from polypc_mmdet3d.ops.backends import backend

_STATE = ("count", "exp_avg", "exp_avg_sq")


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
            state = self.state[parameter]
            if not state:
                state.update({name: torch.zeros_like(parameter) for name in _STATE})
            tensors = parameter, parameter.grad, mask, *(state[name] for name in _STATE)
            update: Any = getattr(backend(parameter.device), "masked_adamw", reference.masked_adamw)
            update(
                *(each.view(-1) for each in tensors), group["lr"], *group["betas"], group["eps"], group["weight_decay"]
            )
