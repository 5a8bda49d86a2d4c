"""The arguments of every command."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

from polypc_mmdet3d import __version__


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "polypc", description="One network for point-cloud classification, segmentation and detection."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    demo = command("demo", "Train, search, export, test and predict, for all three tasks, on generated data.")
    demo.add_argument("--work-dir", default="work_dirs/demo", help="for logs, checkpoints and scores (%(default)s)")
    _add_config_options(demo)

    predict = command("predict", "Predict on scans, and write a JSON, a labelled cloud, a picture and a page for each.")
    predict.add_argument("model", type=Path, help="a model.safetensors file")
    predict.add_argument("files", type=Path, nargs="+", metavar="FILE", help="a point cloud or mesh, or a folder")
    predict.add_argument("--task", dest="tasks", nargs="+", action="extend", default=[], metavar="TASK", help="(all)")
    predict.add_argument("--out", type=Path, default=Path("predictions"), help="gets a folder for each (%(default)s)")
    _add_scan_options(predict)
    _add_threshold(predict)
    predict.add_argument("--every-point", action="store_true", help="do not thin a dense scan before labelling it")
    predict.add_argument("--device", help="such as cpu or cuda:1 (a GPU if there is one)")

    prepare = command("prepare", "Convert downloaded data sets, or your own, into the folders that training reads.")
    prepare.add_argument("source", type=Path, nargs="+", help="a data set's folder, or a folder of them")
    prepare.add_argument("--out", type=Path, default=Path("data"), help="gets a folder for each data set (%(default)s)")
    prepare.add_argument(
        "--held-out", type=_share, default=0.1, help="share of training data to validate on (%(default)s)"
    )
    prepare.add_argument("--seed", type=int, default=0, help="chooses the held-out items (%(default)s)")
    prepare.add_argument("--name", help="of the prepared folder, and of your own task")
    prepare.add_argument("--variant", help="of ScanObjectNN (PB_T50_RS), or of raw SUN RGB-D's labels (v2)")
    prepare.add_argument("--kind", choices=["shapes", "labels", "boxes"], help="of your own task, if it is not clear")
    prepare.add_argument("--workers", type=int, help="processes (one for each core)")
    prepare.add_argument("--skip-unreadable", action="store_true", help="leave out the items that cannot be read")
    prepare.add_argument(
        "--add-to", nargs=2, metavar=("CONFIG", "CHECKPOINT"), help="add your own task to this trained model"
    )
    _add_scan_options(prepare)

    train = command("train", "Train a supernet on all tasks of a config.")
    _add_run_arguments(train)
    train.add_argument(
        "--resume", nargs="?", const="auto", metavar="PATH", help="go on from PATH or the newest checkpoint"
    )
    train.add_argument("--amp", action="store_true", help="compute features in bf16, as GPUs do by default")
    train.add_argument("--auto-scale-lr", action="store_true", help="does nothing: ranks never change the global batch")

    test = command("test", "Score a checkpoint on each task's test set.")
    _add_run_arguments(test)
    test.add_argument("checkpoint", help="an iter_N.pth or searched.pth file")
    test.add_argument("--show-dir", help="write pictures and pages of test items here")
    test.add_argument("--show-count", type=int, default=12, help="items of each task to draw (%(default)s)")
    _add_threshold(test)

    search = command("search", "Search a trained supernet for each task's best subnet. Run again, it resumes.")
    _add_run_arguments(search, scores=False)
    search.add_argument("checkpoint", help="an iter_N.pth file")
    for flag, cost, what in [
        ("params", "params", "parameters of a subnet, such as 1.9M"),
        ("flops", "flops", "multiply-adds for one cloud, such as 2.9G"),
        ("latency", "latency_ms", "milliseconds for one cloud on this device"),
    ]:
        options: dict[str, Any] = dict(nargs="+", action="extend", default=[], type=_limit, metavar="[TASK=]N")
        search.add_argument(f"--max-{flag}", dest=cost, help=f"most {what}", **options)
    search.add_argument(
        "--max-total-params", dest="total_params", type=_amount, metavar="N", help="most stored by all tasks"
    )
    search.add_argument("--population", type=int, help="candidates in a generation (50)")
    search.add_argument("--generations", type=int, help="1 makes it a random search (20)")
    search.add_argument("--seed", type=int, help="(0)")

    export = command("export", "Write the subnets as one model.safetensors.")
    _add_run_arguments(export, ranks=False)
    export.add_argument("checkpoint", help="a searched.pth or iter_N.pth file")
    export.add_argument("--tasks", nargs="+", default=[], metavar="TASK", help="export only these")
    export.add_argument("--out", type=Path, help="(WORK_DIR/model.safetensors)")
    export.add_argument("--onnx", action="store_true", help="also write model.TASK.onnx for each task")

    plot = command("plot", "Draw a run's losses, priorities and searched architectures.")
    plot.add_argument("work_dir", type=Path)

    command("check-env", "Print versions, devices and backends, try each, and say how to mend what is wrong.")
    return parser


def _add_run_arguments(parser: ArgumentParser, scores: bool = True, ranks: bool = True) -> None:
    parser.add_argument("config", help="a config file, or the name of a shipped one, such as polypc_tiny")
    parser.add_argument("--work-dir", help="for everything that is written (work_dirs/CONFIG_NAME)")
    if scores:
        parser.add_argument(
            "--arch", metavar="smallest|largest|FILE", help="(the searched architectures, else the smallest)"
        )
    _add_config_options(parser)
    if not ranks:
        return
    parser.add_argument(
        "--launcher", choices=["none", "pytorch", "slurm"], default="none", help="what started the ranks"
    )
    parser.add_argument("--local-rank", "--local_rank", type=int, help="set by older launchers; LOCAL_RANK is read")


def _add_scan_options(parser: ArgumentParser) -> None:
    parser.add_argument("--up", type=str.lower, metavar="AXIS", help="x, y or z, or as --up=-y if it points down (z)")
    parser.add_argument("--units", type=str.lower, help="m, dm, cm, mm, in or ft (m)")
    parser.add_argument(
        "--colour-range", "--color-range", type=float, metavar="N", help="full brightness (1, 255 or 65535, as fits)"
    )
    parser.add_argument("--columns", metavar="NAMES", help="of a text, .npy or .bin file, as in x,y,z,intensity,r,g,b")


def _add_threshold(parser: ArgumentParser) -> None:
    parser.add_argument("--score-thr", type=float, default=0.3, help="leaves out boxes that score less (%(default)s)")


def _add_config_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--cfg-options",
        nargs="+",
        action="extend",
        default=[],
        type=_assignment,
        metavar="KEY=VALUE",
        help="override config keys, as in train_cfg.max_iters=100",
    )


def _assignment(text: str) -> str:
    if "=" not in text:
        raise ArgumentTypeError(f"expected KEY=VALUE, found '{text}'")
    return text


def _amount(text: str) -> float:
    try:
        return float(re.sub(r"[kMG]$", lambda unit: f"e{3 + 3 * 'kMG'.index(unit[0])}", text))
    except ValueError:
        raise ArgumentTypeError(f"expected a number such as 12, 800k, 3.4M or 6G, found '{text}'") from None


def _limit(text: str) -> tuple[str, float]:
    task, _, amount = text.rpartition("=")
    return task, _amount(amount)


def _share(text: str) -> float:
    if not 0 < float(text) < 1:
        raise ArgumentTypeError(f"expected a number between 0 and 1, found {text}")
    return float(text)
