"""The hook that turns a plain sum of tasks into task-prioritised gradient balance."""

from collections.abc import Mapping
from typing import Any

import torch
from mmdet3d.registry import HOOKS, TASK_UTILS
from mmengine.hooks import Hook
from mmengine.runner import Runner
from torch import Tensor

from polypc_mmdet3d.engine.balance import Weighting
from polypc_mmdet3d.errors import check_count
from polypc_mmdet3d.seeding import derive_seed


@HOOKS.register_module()
class TGBHook(Hook):
    """Keeps the loss history, sets the weights once in each epoch of `epoch_iters` steps, and merges gradients.

    `weighting` maps the last two epochs' losses to a `Weighting`. `merging` maps the tasks' weighted gradients of the
    shared elements, which of them each task sampled, the hardest task and a seed to one gradient.
    """

    def __init__(
        self,
        epoch_iters: int = 200,
        weighting: Mapping[str, Any] | None = None,
        merging: Mapping[str, Any] | None = None,
    ) -> None:
        check_count(epoch_iters, "TGBHook.epoch_iters")
        self.epoch_iters = epoch_iters
        self._weigh = TASK_UTILS.build(weighting or dict(type="MagnitudeHomogenisation"))
        self._merge = TASK_UTILS.build(merging or dict(type="DirectionHomogenisation"))
        self._loaded: dict[str, Any] | None = None

    def before_train(self, runner: Runner) -> None:
        tasks = len(runner.optim_wrapper.layout.tasks)
        fresh = {"history": [], "sums": torch.zeros(tasks, dtype=torch.float64), "steps": 0}
        state: dict[str, Any] = self._loaded if self._loaded and runner.iter else fresh
        self.history: list[Tensor] = [losses.cpu() for losses in state["history"]]
        self._sums, self._steps = state["sums"].cpu(), state["steps"]
        self._set_weighting()
        runner.optim_wrapper.balancer = self

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        self._seed = derive_seed(runner.seed, runner.iter, "merge")

    def record(self, losses: Tensor) -> None:
        """Add a step's raw losses, averaged over ranks. Skipped steps never come here."""
        self._sums = self._sums + losses
        self._steps += 1

    def merge(self, gradients: Tensor, sampled: Tensor) -> Tensor:
        return self._merge(gradients, sampled, self.weighting.hardest, self._seed)

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        if self.every_n_train_iters(runner, self.epoch_iters) and self._steps:
            self.history = [*self.history[-1:], self._sums / self._steps]
            self._sums, self._steps = torch.zeros_like(self._sums), 0
            self._set_weighting()

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        checkpoint["tgb"] = {"history": self.history, "sums": self._sums, "steps": self._steps}

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        self._loaded = checkpoint.get("tgb")

    def _set_weighting(self) -> None:
        ready = len(self.history) == 2
        self.weighting = self._weigh(self.history[1], self.history[0]) if ready else Weighting.even(len(self._sums))
