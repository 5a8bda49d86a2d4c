"""The training loop: in each step every task samples an architecture and adds its gradient to one update."""

import signal
import warnings
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from mmdet3d.registry import LOOPS
from mmengine.dist import barrier
from mmengine.runner import BaseLoop, Runner
from torch import nn

from polypc_mmdet3d import ops
from polypc_mmdet3d.engine.architectures import read_architectures
from polypc_mmdet3d.engine.interrupts import deferred_signals
from polypc_mmdet3d.engine.loading import BatchLoader
from polypc_mmdet3d.engine.ranks import share_groups, unwrap
from polypc_mmdet3d.errors import Stopped, UserError, check_count, is_out_of_memory
from polypc_mmdet3d.models.layers import Usage
from polypc_mmdet3d.models.space import Architecture
from polypc_mmdet3d.seeding import generator
from polypc_mmdet3d.structures import Batch
from polypc_mmdet3d.tasks.task import Task, build_tasks


@dataclass
class _StepBatches:
    tasks: Mapping[str, Task]
    shares: Mapping[str, range]
    seed: int

    def __call__(self, step: int) -> dict[str, Batch]:
        return {name: self.tasks[name].training_batch(self.seed, step, share) for name, share in self.shares.items()}


@LOOPS.register_module()
class MultiTaskTrainLoop(BaseLoop):
    """Validates every `val_interval` steps and at the end. SIGTERM or Ctrl-C on any rank saves the step and stops all.

    A launch holds at most `groups_per_launch` groups of a task, which changes speed and memory but not the result.
    The default is one on a CPU, where that is fastest, and on a GPU as many as fit.
    """

    epoch = _epoch = 0
    max_epochs = 1

    def __init__(
        self,
        runner: Runner,
        dataloader: dict[str, Any],
        max_iters: int,
        val_interval: int = 5000,
        groups_per_launch: int | None = None,
    ) -> None:
        counts = dict(max_iters=max_iters, val_interval=val_interval, groups_per_launch=groups_per_launch or 1)
        for key, count in counts.items():
            check_count(count, f"train_cfg.{key}")
        self.max_iters, self.val_interval, self._iter = max_iters, val_interval, 0
        self.stop_training = self._interrupted = False
        self._signals: list[int] = []
        self.model = unwrap(runner.model)
        tasks = build_tasks(runner.cfg.model.tasks)
        self.tasks = {name: tasks[name] for name in self.model.learning}
        spaces, fixed = {name: self.model.spaces[name] for name in self.tasks}, runner.cfg.get("architectures")
        self._fixed = read_architectures(fixed, spaces) if fixed else None
        groups = {name: task.groups for name, task in self.tasks.items()}
        shares = share_groups(groups, {name: task.cost for name, task in self.tasks.items()}, runner.world_size)
        self._batches = _StepBatches(self.tasks, shares[runner.rank], runner.seed)
        on_cpu = self.model.device.type == "cpu"
        self._launch_sizes = {name: groups_per_launch or (1 if on_cpu else count) for name, count in groups.items()}
        super().__init__(runner, BatchLoader(self._batches, max_iters, dataloader, "train_dataloader"))

    @property
    def iter(self) -> int:
        return self._iter

    def run(self) -> nn.Module:
        runner, device = self.runner, self.model.device
        self._batches.seed = runner.seed  # A resumed run has taken the checkpoint's.
        self.model.classes |= {name: task.classes(task.train_split) for name, task in self.tasks.items()}
        self._wind_schedulers()
        for name in self._batches.shares if self.dataloader.num_workers else ():
            self.tasks[name].survey()
        runner.logger.info(
            f"Training {', '.join(self.tasks)} from step {self._iter} on {runner.world_size} × {device.type}, "
            f"with the {ops.backend_name(device)} ops. The full log is in {runner.log_dir}."
        )
        runner.call_hook("before_train")
        runner.call_hook("before_train_epoch")
        with deferred_signals() as self._signals, closing(self.dataloader.starting_at(self._iter)) as steps:
            for batches in steps:
                self.run_iter(batches)
                if self.stop_training or self._iter == self.max_iters:
                    break
                if self._iter % self.val_interval == 0:
                    self._validate()
            if self._interrupted:
                barrier()  # A launcher kills the rank that is still saving once another has left.
                raise Stopped([*self._signals, signal.SIGTERM][0], f"Go on from step {self._iter} with --resume.")
        self._validate()
        runner.call_hook("after_train_epoch")
        runner.call_hook("after_train")
        return runner.model

    def run_iter(self, batches: dict[str, Batch]) -> None:
        runner, optimiser = self.runner, self.runner.optim_wrapper
        runner.call_hook("before_train_iter", batch_idx=self._iter, data_batch=batches)
        architectures = self.architectures(self._iter)
        usages = {task: self.model.trained_usage(task, architecture) for task, architecture in architectures.items()}
        optimiser.zero_grad()
        for task, batch in batches.items():
            self._accumulate(task, batch.to(self.model.device), architectures[task], usages[task])
        optimiser.votes_to_stop.fill_(len(self._signals))
        optimiser.reduce()
        if optimiser.votes_to_stop:
            self.stop_training = self._interrupted = True
        figures = optimiser.update(usages, {name: task.max_grad_norm for name, task in self.tasks.items()})
        figures["hours_left"] = runner.message_hub.get_info("eta", 0) / 3600  # mmengine keeps `eta` out of TensorBoard.
        runner.call_hook("after_train_iter", batch_idx=self._iter, data_batch=batches, outputs=figures)
        self._iter += 1

    def architectures(self, step: int) -> dict[str, Architecture]:
        """Every rank draws the same, without talking. A config with `architectures` trains those subnets alone."""
        if self._fixed:
            return self._fixed
        seed = self.runner.seed
        return {
            task: self.model.spaces[task].sample(generator(seed, task, step, "architecture")) for task in self.tasks
        }

    def _accumulate(self, task: str, batch: Batch, architecture: Architecture, usages: list[Usage]) -> None:
        done = 0
        while done < len(batch.seeds):
            launch = batch.groups(done, done + self._launch_sizes[task])
            groups = len(launch.seeds)
            try:
                self._launch(task, launch, architecture, usages)
                done += groups
            except (MemoryError, RuntimeError) as error:
                if not is_out_of_memory(error):
                    raise
                if groups == 1:
                    raise UserError(
                        f"One group does not fit in memory. Lower 'model.tasks.{task}.group_size'."
                    ) from None
                self._launch_sizes[task] = (groups + 1) // 2

    def _launch(self, task: str, batch: Batch, architecture: Architecture, usages: list[Usage]) -> None:
        loss = sum(self.model.losses(batch, task, architecture).values())
        self.runner.optim_wrapper.accumulate(task, loss * (len(batch.seeds) / self.tasks[task].groups), usages)

    def _validate(self) -> None:
        if self.runner.val_loop is not None:
            self.runner.val_loop.run()

    def _wind_schedulers(self) -> None:
        """Checkpoints hold no schedule, so that a run resumed with a larger `max_iters` follows the longer one."""
        with warnings.catch_warnings(action="ignore"):  # They expect an optimiser step before each of theirs.
            for _ in range(self._iter):
                for scheduler in self.runner.param_schedulers or []:
                    scheduler.step()
