"""`polypc demo`: train, search, export and test. Run again, it goes on from where it stopped."""

from argparse import Namespace
from pathlib import Path

from polypc_mmdet3d.cli.export import MODEL_FILE
from polypc_mmdet3d.cli.options import configure, shipped_config
from polypc_mmdet3d.cli.report import print_scores, print_sizes
from polypc_mmdet3d.cli.search import search_and_report
from polypc_mmdet3d.deploy.export import export
from polypc_mmdet3d.engine import runs
from polypc_mmdet3d.engine.checkpoints import find_checkpoints


def run(options: Namespace) -> None:
    config = configure(shipped_config("polypc_demo.py"), options)
    work_dir = Path(config.work_dir)
    print("[1/4] Training. The first run compiles its kernels, which takes up to a minute.", flush=True)
    config.resume = True
    config.val_cfg = config.val_dataloader = config.val_evaluator = None
    runs.train(config)
    print("\n[2/4] Searching for each task's subnet.", flush=True)
    config.load_from = str(list(find_checkpoints(work_dir).values())[-1])
    config.load_from = str(search_and_report(config))
    print("\n[3/4] Exporting.", flush=True)
    print_sizes(export(config, work_dir / MODEL_FILE), work_dir / MODEL_FILE)
    print("\n[4/4] Testing.", flush=True)
    print_scores("Scores on held-out shapes and rooms", runs.test(config), config.work_dir)
