"""The arguments of every command."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from polypc_mmdet3d import __version__


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "polypc", description="One network for point-cloud classification, segmentation and detection."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    demo = command("demo", "Train all three tasks on generated data and print their held-out scores.")
    demo.add_argument("--work-dir", default="work_dirs/demo", help="for logs, checkpoints and scores (%(default)s)")
    _add_config_options(demo)

    prepare = command("prepare", "Convert downloaded data sets into the folders that training reads.")
    prepare.add_argument("source", type=Path, nargs="+", help="a data set's folder, or a folder of them")
    prepare.add_argument("--out", type=Path, default=Path("data"), help="gets a folder for each data set (%(default)s)")
    prepare.add_argument(
        "--held-out", type=_share, default=0.1, help="share of training data to validate on (%(default)s)"
    )
    prepare.add_argument("--seed", type=int, default=0, help="chooses the held-out items (%(default)s)")

    train = command("train", "Train a supernet on all tasks of a config.")
    _add_run_arguments(train)
    train.add_argument(
        "--resume", nargs="?", const="auto", metavar="PATH", help="go on from PATH or the newest checkpoint"
    )
    train.add_argument("--amp", action="store_true", help="compute features in bf16, as GPUs do by default")
    train.add_argument("--auto-scale-lr", action="store_true", help="does nothing: ranks never change the global batch")

    test = command("test", "Score a checkpoint on each task's test set.")
    _add_run_arguments(test)
    test.add_argument("checkpoint", help="an iter_N.pth file")
    return parser


def _add_run_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", help="a config file")
    parser.add_argument("--work-dir", help="for logs, checkpoints and metrics.json (work_dirs/CONFIG_NAME)")
    parser.add_argument("--arch", metavar="smallest|largest|FILE", help="the architectures to score (smallest)")
    _add_config_options(parser)
    parser.add_argument(
        "--launcher", choices=["none", "pytorch", "slurm"], default="none", help="what started the ranks"
    )
    parser.add_argument("--local-rank", "--local_rank", type=int, help="set by older launchers; LOCAL_RANK is read")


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


def _share(text: str) -> float:
    if not 0 < float(text) < 1:
        raise ArgumentTypeError(f"expected a number between 0 and 1, found {text}")
    return float(text)
