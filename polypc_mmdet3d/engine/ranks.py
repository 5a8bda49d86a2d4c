"""Which groups of each task a rank computes."""

from collections.abc import Mapping
from typing import Any

from mmengine.model import is_model_wrapper
from mmengine.registry import MODEL_WRAPPERS
from torch import nn


def share_groups(groups: Mapping[str, int], costs: Mapping[str, float], ranks: int) -> list[dict[str, range]]:
    """Lay all tasks' groups end to end, and cut them into a run for each rank so that the costliest run is cheapest.

    `costs` are those of one group of each task. A rank may get nothing.
    """

    def fill(limit: float) -> list[dict[str, range]]:
        shares: list[dict[str, range]] = []
        room = 0.0
        for task, count in groups.items():
            for group in range(count):
                if costs[task] > room:
                    shares.append({})
                    room = limit
                shares[-1][task] = range(shares[-1].get(task, [group])[0], group + 1)
                room -= costs[task]
        return shares

    too_low, enough = max(costs.values()), 2 * sum(count * costs[task] for task, count in groups.items())
    for _ in range(40):
        middle = (too_low + enough) / 2
        too_low, enough = (middle, enough) if len(fill(middle)) > ranks else (too_low, middle)
    shares = fill(enough)
    return shares + [{} for _ in range(ranks - len(shares))]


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
