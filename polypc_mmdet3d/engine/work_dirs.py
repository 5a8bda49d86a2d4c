"""Which of a work directory's checkpoints a run starts from, and that it spoils none of them."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from mmengine.config import Config
from mmengine.dist import is_main_process

from polypc_mmdet3d.engine.checkpoints import DamagedCheckpoint, read_checkpoint
from polypc_mmdet3d.errors import UserError, printable
from polypc_mmdet3d.files import exclusive
from polypc_mmdet3d.upstream.ranks import naming_lost_ranks, start_process_group


def find_checkpoints(work_dir: Path) -> dict[int, Path]:
    """By step, oldest first."""
    matches = (re.fullmatch(r"iter_(\d+)\.pth", path.name) for path in work_dir.glob("iter_*.pth"))
    return dict(sorted((int(match[1]), work_dir / match[0]) for match in matches if match))


def newest_checkpoint(work_dir: Path) -> Path | None:
    """Pass over damaged ones, saying so, unless there is no other."""
    saved = list(find_checkpoints(work_dir).values())
    for path in reversed(saved):
        try:
            read_checkpoint(path)
            return path
        except DamagedCheckpoint:
            if path == saved[0]:
                raise UserError(f"Every checkpoint in '{work_dir}' is cut short or damaged. Remove them.") from None
            print(printable(f"'{path}' is cut short or damaged. Taking the one before it."), file=sys.stderr)
    return None


def check_nothing_is_lost(work_dir: Path, resumed: Path | None) -> None:
    """A run writes over later checkpoints and deletes earlier ones, so it must go on from the newest."""
    if not find_checkpoints(work_dir):
        return
    if resumed is None:
        raise UserError(
            f"The work directory '{work_dir}' holds the checkpoints of an earlier run. "
            "Add --resume to go on with it, or give another --work-dir."
        )
    if resumed.exists() and not resumed.samefile(newest := newest_checkpoint(work_dir) or resumed):
        raise UserError(
            f"Going on from '{resumed}' would overwrite or delete '{newest}'. Give another --work-dir, or remove that."
        )


@contextmanager
def writing_to(folder: Path, config: Config) -> Iterator[None]:
    """Start the ranks, and keep other runs out of `folder`."""
    start_process_group(config)
    with exclusive(folder) if is_main_process() else nullcontext(), naming_lost_ranks():
        yield
