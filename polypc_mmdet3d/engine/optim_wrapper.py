"""One update from all tasks' gradients: reduce, clip, weigh, merge, and step where sampled."""

from collections.abc import Mapping
from typing import Any, Protocol

import torch
from mmdet3d.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIM_WRAPPERS, OPTIMIZERS
from mmengine.dist import all_reduce
from mmengine.optim import OptimWrapper
from torch import Tensor, nn

from polypc_mmdet3d.engine.balance import Weighting, sign_conflict
from polypc_mmdet3d.engine.layout import FlatLayout, mark
from polypc_mmdet3d.engine.ranks import unwrap
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.models.layers import Usage


class Balancer(Protocol):
    weighting: Weighting

    def record(self, losses: Tensor) -> None: ...

    def merge(self, gradients: Tensor, sampled: Tensor) -> Tensor: ...


class PlainSum:
    """The balancer when no hook sets another."""

    def __init__(self, tasks: int) -> None:
        self.weighting = Weighting.even(tasks)

    def record(self, losses: Tensor) -> None:
        """Keeps no history."""

    def merge(self, gradients: Tensor, sampled: Tensor) -> Tensor:
        return gradients.sum(0)


@OPTIM_WRAPPERS.register_module()
class MultiTaskOptimWrapper(OptimWrapper):
    """A step is `zero_grad`, `accumulate` for each launch, `reduce`, and `update`.

    A step with a non-finite loss or gradient is skipped; `max_skipped_in_a_row` of them stop training.
    """

    def __init__(self, optimizer: torch.optim.Optimizer, layout: FlatLayout, max_skipped_in_a_row: int = 20) -> None:
        super().__init__(optimizer)
        self.layout, self.max_skipped_in_a_row = layout, max_skipped_in_a_row
        self.balancer: Balancer = PlainSum(len(layout.tasks))
        self.skipped = self._skipped_in_a_row = 0
        # The losses and the wish to stop ride behind the gradients, so that a step has one all-reduce.
        self.gradients = layout.weights.new_zeros(layout.buffer_size + len(layout.tasks) + 1)
        self._losses, self.votes_to_stop = self.gradients[layout.buffer_size :].split(len(layout.tasks))
        self._sampled = layout.weights.new_zeros(layout.buffer_size, dtype=torch.bool)
        self._gradient_views, self._sampled_views = layout.views(self.gradients), layout.views(self._sampled)

    def zero_grad(self, **_: Any) -> None:
        self.gradients.zero_()

    def accumulate(self, task: str, loss: Tensor, usages: list[Usage]) -> None:
        """Add `loss`, one launch's share of the task's loss, and its gradient. Adds nothing if backward fails."""
        parameters = [usage.parameter for usage in usages]
        gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
        torch._foreach_add_([self._gradient_views[task][parameter] for parameter in parameters], list(gradients))
        self._losses[self.layout.tasks.index(task)] += loss.detach()

    def reduce(self) -> None:
        all_reduce(self.gradients)

    @torch.no_grad()
    def update(self, usages: Mapping[str, list[Usage]], max_norms: Mapping[str, float | None]) -> dict[str, float]:
        """Step on what each task's architecture used, and return the figures to log."""
        tasks, shared, private = (
            self.layout.tasks,
            self.layout.shared(self.gradients),
            self.layout.private(self.gradients),
        )
        norms = torch.stack([torch.hypot(row.norm(), own.norm()) for row, own in zip(shared, private, strict=True)])
        losses, norms = torch.stack([self._losses, norms]).cpu()
        if self._should_skip(losses.isfinite() & norms.isfinite()):
            return {"skipped": self.skipped}
        self.balancer.record(losses)

        self._sampled.zero_()
        figures = {}
        weighting = self.balancer.weighting
        for number, task in enumerate(tasks):
            mark(self._sampled_views[task], usages.get(task, []))
            clipping = min(1.0, (max_norms.get(task) or torch.inf) / (float(norms[number]) + 1e-6))
            for gradient in (shared[number], private[number]):
                gradient.mul_(clipping * float(weighting.weights[number]))
            for name, values in {"loss": losses, "weight": weighting.weights, "priority": weighting.priorities}.items():
                figures[f"{task}/{name}"] = float(values[number])

        sampled = self.layout.shared(self._sampled)
        self.layout.weights.grad = torch.cat([self.balancer.merge(shared, sampled), *private])
        self.step(masks=[torch.cat([sampled.any(0), *self.layout.private(self._sampled)])])
        return figures | {"sign_conflict": float(sign_conflict(shared, sampled)), "skipped": self.skipped}

    def state_dict(self) -> dict[str, Any]:
        """Holds no setting, so a resumed run follows its config."""
        state = self.optimizer.state_dict()["state"]
        return {"state": state, "skipped": self.skipped, "skipped_in_a_row": self._skipped_in_a_row}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state_dict["state"]})
        self.skipped, self._skipped_in_a_row = state_dict["skipped"], state_dict["skipped_in_a_row"]

    def _should_skip(self, finite: Tensor) -> bool:
        failed = [task for task, is_finite in zip(self.layout.tasks, finite, strict=True) if not is_finite]
        self.skipped += bool(failed)
        self._skipped_in_a_row = self._skipped_in_a_row + 1 if failed else 0
        if failed and self._skipped_in_a_row >= self.max_skipped_in_a_row:
            raise UserError(
                f"{self._skipped_in_a_row} steps in a row had a non-finite loss or gradient, the last in "
                f"{', '.join(failed)}. Check that task's data, or lower 'optim_wrapper.optimizer.lr' and resume."
            )
        return bool(failed)


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class MultiTaskOptimConstructor:
    """Flattens the supernet's weights and builds the optimiser on them."""

    def __init__(self, optim_wrapper_cfg: Mapping[str, Any], paramwise_cfg: None = None) -> None:
        self.config = dict(optim_wrapper_cfg)

    def __call__(self, model: nn.Module) -> MultiTaskOptimWrapper:
        layout = FlatLayout(unwrap(model))
        optimizer = OPTIMIZERS.build(self.config["optimizer"], default_args={"params": [layout.weights]})
        return OPTIM_WRAPPERS.build(self.config | {"optimizer": optimizer, "layout": layout})
