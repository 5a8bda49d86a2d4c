"""The `polypc` command. Nothing here imports torch before the arguments are read."""

import importlib
import sys
import warnings
from collections.abc import Sequence

from polypc_mmdet3d.cli.parser import build_parser
from polypc_mmdet3d.errors import UserError, printable


def main(arguments: Sequence[str] | None = None) -> None:
    options = build_parser().parse_args(arguments)
    for category in (DeprecationWarning, FutureWarning):
        warnings.filterwarnings("ignore", category=category, module=r"mm\w+|torch")
    try:
        importlib.import_module(f"polypc_mmdet3d.cli.{options.command}").run(options)
    except (UserError, OSError) as error:
        print(f"polypc {options.command}: error: {printable(error)}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print(f"\npolypc {options.command}: stopped.", file=sys.stderr)
        sys.exit(130)
