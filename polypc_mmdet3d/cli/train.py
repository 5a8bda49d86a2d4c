"""`polypc train`."""

from argparse import Namespace
from pathlib import Path

from polypc_mmdet3d.cli.options import configure
from polypc_mmdet3d.cli.report import print_scores
from polypc_mmdet3d.engine import runs
from polypc_mmdet3d.engine.work_dirs import find_checkpoints


def run(options: Namespace) -> None:
    config = configure(options.config, options)
    if options.amp:
        config.model.precision = "bf16"
    if options.resume == "auto":
        if find_checkpoints(Path(config.work_dir)):  # With none, the run starts, from the config's `load_from` if any.
            config.resume, config.load_from = True, None
    elif options.resume:
        config.resume, config.load_from = True, options.resume
    runner = runs.train(config)
    if runner.val_loop is not None:
        print_scores("Validation scores", runner.val_loop.scores, config.work_dir)
