"""Run by `test_kills.py` in a process of its own, which has one thread and so can fork.

`python -m tests.faults.kill_and_resume FOLDER` leaves `unbroken/` and a folder for each kill.
"""

import os
import shutil
import signal
import sys
import time
from itertools import count
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from polypc_mmdet3d.cli import main
from tests.support import SMALL, write_downloads

TRAINING = ["train_cfg.max_iters=6", "default_hooks.checkpoint.interval=2", "default_hooks.checkpoint.max_keep_ckpts=1"]
KILLS = {"train": 8, "search": 5, "prepare": 4, "export": 3}


def command(name, folder, out):
    unbroken, run = folder / "unbroken", ["--work-dir", out]
    return {
        "train": ["train", SMALL, *run, "--resume", "--cfg-options", *TRAINING],
        "search": ["search", SMALL, unbroken / "train/iter_6.pth", *run],
        "export": ["export", SMALL, unbroken / "search/search/searched.pth", *run],
        "prepare": ["prepare", folder / "downloads", "--out", out, "--workers", "2"],
    }[name]


def run(arguments, renames=None, seconds=None):
    """Return the exit status. Kill it after `seconds`, or when a file is written but not yet renamed."""

    def work():
        done = count()
        sys.addaudithook(
            lambda event, _: event == "os.rename" and next(done) == renames and os.kill(own, signal.SIGKILL)
        )
        own = os.getpid()
        main(list(map(str, arguments)))

    process = get_context("fork").Process(target=work)
    process.start()
    process.join(seconds)
    process.kill()
    process.join()
    return process.exitcode


def kill_and_resume(folder):
    write_downloads(folder / "downloads")
    random = np.random.default_rng(0)
    for name, kills in KILLS.items():
        main(list(map(str, command(name, folder, folder / "unbroken" / name))))
        start = time.monotonic()
        assert run(command(name, folder, folder / "timed" / name)) == 0
        seconds = time.monotonic() - start
        for number in range(kills):
            out = folder / f"killed{number}" / name
            arguments, share = command(name, folder, out), (number + random.random()) / kills
            if name != "prepare" and number % 2:
                moment = {"renames": int(share * {"train": 9, "search": 12, "export": 1}[name])}
                assert run(arguments, **moment) == -signal.SIGKILL
            else:
                while run(arguments, seconds=share * seconds) == 0:  # It was quicker this time.
                    shutil.rmtree(out)
                    share *= 0.8
            assert run(arguments) == 0


if __name__ == "__main__":
    kill_and_resume(Path(sys.argv[1]))
