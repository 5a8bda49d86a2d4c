"""Which groups of each task a rank computes."""

from collections.abc import Mapping
from typing import Any

from mmengine.model import is_model_wrapper
from mmengine.registry import MODEL_WRAPPERS
from torch import nn


def share_groups(groups: Mapping[str, int], rank: int, ranks: int) -> dict[str, range]:
    """Lay all tasks' groups end to end and give each rank an even run of them. A rank may get none."""
    total = sum(groups.values())
    start, stop = rank * total // ranks, (rank + 1) * total // ranks
    shares = {}
    for task, count in groups.items():
        if share := range(max(start, 0), min(stop, count)):
            shares[task] = share
        start, stop = start - count, stop - count
    return shares


@MODEL_WRAPPERS.register_module()
class PassThroughWrapper(nn.Module):
    """Stands where mmengine would put DDP. The optimiser wrapper reduces the gradients, task by task."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, *arguments: Any, **options: Any) -> Any:
        return self.module(*arguments, **options)


def unwrap(model: nn.Module) -> Any:
    return model.module if is_model_wrapper(model) else model
