"""`polypc demo`: train, search, export, test and predict. Run again, it goes on from where it stopped."""

from argparse import Namespace
from copy import deepcopy
from pathlib import Path

from polypc_mmdet3d.cli import predict
from polypc_mmdet3d.cli.export import MODEL_FILE
from polypc_mmdet3d.cli.options import configure
from polypc_mmdet3d.cli.parser import build_parser
from polypc_mmdet3d.cli.report import print_scores, print_sizes
from polypc_mmdet3d.cli.search import search_and_report
from polypc_mmdet3d.datasets.generated.files import write_examples
from polypc_mmdet3d.deploy.export import export
from polypc_mmdet3d.engine import runs
from polypc_mmdet3d.engine.work_dirs import find_checkpoints


def run(options: Namespace) -> None:
    config = configure("polypc_demo", options)
    work_dir = Path(config.work_dir)
    print("[1/5] Training. The first run compiles its kernels, which takes up to a minute.", flush=True)
    training = deepcopy(config)
    training.merge_from_dict({"resume": True, "val_cfg": None, "val_dataloader": None, "val_evaluator": None})
    runs.train(training)
    print("\n[2/5] Searching for each task's subnet.", flush=True)
    config.load_from = str(list(find_checkpoints(work_dir).values())[-1])
    config.load_from = str(search_and_report(config))
    print("\n[3/5] Exporting.", flush=True)
    print_sizes(export(config, work_dir / MODEL_FILE), work_dir / MODEL_FILE)
    print("\n[4/5] Testing.", flush=True)
    print_scores("Scores on held-out shapes and rooms", runs.test(config), config.work_dir)
    print("\n[5/5] Predicting on a room that it has never seen.", flush=True)
    room = write_examples(work_dir / "examples")
    command = ["predict", f"--out={work_dir / 'predictions'}", "--", str(work_dir / MODEL_FILE), str(room)]
    predict.run(build_parser().parse_args(command))
