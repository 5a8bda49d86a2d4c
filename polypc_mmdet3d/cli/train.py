"""`polypc train`."""

from argparse import Namespace

from polypc_mmdet3d.cli.options import configure
from polypc_mmdet3d.cli.report import print_scores
from polypc_mmdet3d.engine import runs


def run(options: Namespace) -> None:
    config = configure(options.config, options)
    if options.amp:
        config.model.precision = "bf16"
    if options.resume:
        config.resume, config.load_from = True, None if options.resume == "auto" else options.resume
    runner = runs.train(config)
    if runner.val_loop is not None:
        print_scores("Validation scores", runner.val_loop.scores, config.work_dir)
