"""Saving checkpoints during training."""

from pathlib import Path
from typing import Any

from mmdet3d.registry import HOOKS
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner

from polypc_mmdet3d.engine.checkpoints import adopt_description, describe
from polypc_mmdet3d.engine.ranks import unwrap
from polypc_mmdet3d.engine.work_dirs import check_nothing_is_lost, find_checkpoints
from polypc_mmdet3d.errors import check_count
from polypc_mmdet3d.files import atomic_path, write_text
from polypc_mmdet3d.upstream.runner import make_checkpoint_plain, never_run_stored_config, quiet


@HOOKS.register_module()
class AtomicCheckpointHook(Hook):
    """Saves `iter_N.pth` every `interval` steps and at the end, and keeps the newest `max_keep_ckpts`, or all for -1.

    mmengine's own hook deletes before it writes and writes in place, so a full disk can leave it no checkpoint.
    """

    priority = "VERY_LOW"

    def __init__(self, interval: int = 1000, max_keep_ckpts: int = 3) -> None:
        check_count(interval, "default_hooks.checkpoint.interval")
        check_count(max_keep_ckpts, "default_hooks.checkpoint.max_keep_ckpts", least=-1)
        self.interval, self.max_keep_ckpts = interval, max_keep_ckpts

    def before_train(self, runner: Runner) -> None:
        if not runner.iter:  # mmdet3d's own train.py has not checked this.
            check_nothing_is_lost(Path(runner.work_dir), None)

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        last = self.is_last_train_iter(runner) or runner.train_loop.stop_training
        if last or self.every_n_train_iters(runner, self.interval):
            self._save(runner, runner.iter + 1)

    def after_train(self, runner: Runner) -> None:
        """Save once more with the last validation's statistics, so that export and later tasks need no data."""
        model = unwrap(runner.model)
        if model.calibrated.keys() >= set(model.learning):
            self._save(runner, runner.iter)

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        make_checkpoint_plain(checkpoint)
        checkpoint["polypc"] = describe(unwrap(runner.model))

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        never_run_stored_config(checkpoint)
        model = unwrap(runner.model)
        adopt_description(model, checkpoint)
        checkpoint["state_dict"] = dict(model.state_dict()) | checkpoint["state_dict"]  # A new task keeps its own.

    @master_only
    def _save(self, runner: Runner, step: int) -> None:
        work_dir = Path(runner.work_dir)
        path = work_dir / f"iter_{step}.pth"
        with atomic_path(path) as partial, quiet(runner.logger):
            runner.save_checkpoint(
                str(work_dir), partial.name, save_param_scheduler=False, meta={"iter": step}, by_epoch=False
            )
        write_text(work_dir / "last_checkpoint", str(path))
        runner.logger.info(f"Saved {path}")
        if self.max_keep_ckpts > 0:
            so_far = [earlier for number, earlier in find_checkpoints(work_dir).items() if number <= step]
            for old in so_far[: -self.max_keep_ckpts]:
                old.unlink()
