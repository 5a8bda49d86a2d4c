"""`polypc demo`. Run again, it goes on from where it stopped."""

from argparse import Namespace
from pathlib import Path

from polypc_mmdet3d.cli.options import configure, shipped_config
from polypc_mmdet3d.cli.report import print_scores
from polypc_mmdet3d.engine import runs
from polypc_mmdet3d.engine.checkpoints import find_checkpoints


def run(options: Namespace) -> None:
    config = configure(shipped_config("polypc_demo.py"), options)
    config.resume = True
    config.val_cfg = config.val_dataloader = config.val_evaluator = None
    runs.train(config)
    *_, newest = find_checkpoints(Path(config.work_dir)).values()
    config.load_from = str(newest)
    print_scores("Scores on held-out shapes and rooms", runs.test(config), config.work_dir)
