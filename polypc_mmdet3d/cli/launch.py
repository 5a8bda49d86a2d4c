"""What `tools/dist_*.sh` run: `launch PROCESSES COMMAND ARGUMENTS...` starts a command's ranks on this node."""

import os
import signal
import sys

import torch
from torch.distributed import run as torchrun
from torch.distributed.elastic.multiprocessing import SignalException
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

from polypc_mmdet3d.machine import usable_cores


def main(asked: str, *command: str) -> int:
    """Start no more ranks than there are GPUs, or cores without any. The recipe does not depend on their number."""
    if not asked.isdecimal() or not int(asked):
        print(f"error: the number of processes must be a positive whole number, but is '{asked}'.", file=sys.stderr)
        return 2
    cores = usable_cores()
    room, unit = (torch.cuda.device_count(), "GPUs") if torch.cuda.is_available() else (cores, "CPU cores")
    processes = min(int(asked), room)
    if processes < int(asked):
        print(
            f"Starting {processes} processes, not {asked}: this node has {room} {unit}. The recipe stays the same.",
            flush=True,
        )
    threads = os.environ.setdefault("OMP_NUM_THREADS", "1" if torch.cuda.is_available() else str(cores // processes))
    os.environ.setdefault("MKL_NUM_THREADS", threads)
    settings = {
        "nnodes": os.environ.get("NNODES", "1"),
        "node-rank": os.environ.get("NODE_RANK", "0"),
        "master-addr": os.environ.get("MASTER_ADDR", "127.0.0.1"),
        "master-port": os.environ.get("PORT", "29500"),
        "nproc-per-node": processes,
    }
    flags = [f"--{name}={value}" for name, value in settings.items()]
    try:
        torchrun.run(torchrun.parse_args([*flags, "--module", "polypc_mmdet3d", *command, "--launcher=pytorch"]))
    except ChildFailedError as error:  # A rank has printed its own error, unless it was killed.
        killed = {rank: -each.exitcode for rank, each in error.failures.items() if each.exitcode < 0}
        for rank, number in killed.items():
            why = ", as when memory runs out" * (number == signal.SIGKILL)
            print(f"Rank {rank} was ended by {signal.Signals(number).name}{why}.", file=sys.stderr)
        return max(1, error.get_first_failure()[1].exitcode)
    except SignalException as stop:  # The ranks were passed the signal, and have saved.
        return 128 + stop.sigval
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
