"""`polypc test`."""

from argparse import Namespace

from polypc_mmdet3d.cli.options import configure
from polypc_mmdet3d.cli.report import print_scores
from polypc_mmdet3d.engine import runs


def run(options: Namespace) -> None:
    config = configure(options.config, options)
    config.load_from = options.checkpoint
    if options.show_dir:
        hook = dict(type="PictureHook", folder=options.show_dir, count=options.show_count, score_thr=options.score_thr)
        config.default_hooks.pictures = hook
    print_scores("Test scores", runs.test(config), config.work_dir)
