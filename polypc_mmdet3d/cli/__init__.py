"""The `polypc` command. Nothing here imports torch before the arguments are read."""

import importlib
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from polypc_mmdet3d.cli.installation import check_opencv
from polypc_mmdet3d.cli.parser import build_parser
from polypc_mmdet3d.errors import Stopped, UserError, is_out_of_memory, printable

_LESS_MEMORY = {
    "predict": "Split the scan, leave out --every-point, or give --device cpu.",
    "prepare": "Lower --workers.",
    "search": "Lower 'search_cfg.max_batches', or each task's 'group_size'.",
}


def main(arguments: Sequence[str] | None = None) -> None:
    options = build_parser().parse_args(arguments)
    for category in (DeprecationWarning, FutureWarning):
        warnings.filterwarnings("ignore", category=category, module=r"mm\w+|torch")

    def stop(message: object, status: int = 2) -> NoReturn:
        print(f"polypc {options.command}: {printable(message)}", file=sys.stderr)
        sys.exit(status)

    before = signal.signal(signal.SIGTERM, _unwind)
    try:
        if options.command != "check-env":
            check_opencv()
        importlib.import_module(f"polypc_mmdet3d.cli.{options.command.replace('-', '_')}").run(options)
    except (UserError, OSError) as error:
        stop(f"error: {error}")
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        advice = _LESS_MEMORY.get(options.command, "Lower the 'group_size' of the entries of 'model.tasks'.")
        stop(f"error: Out of memory. {advice}")
    except KeyboardInterrupt as error:
        stop(f"stopped. {error}".strip(), 128 + getattr(error, "signal", signal.SIGINT))
    finally:
        signal.signal(signal.SIGTERM, before)


def _unwind(number: int, _: Any) -> None:
    """As Ctrl-C does, so that temporary files are removed."""
    raise Stopped(number)
