"""Starting ranks without mmengine's launchers, and saying plainly when one is lost."""

import atexit
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from mmengine.config import Config

from polypc_mmdet3d.errors import UserError


def start_process_group(config: Config) -> None:
    """mmengine's launchers select a GPU even for gloo, so they fail on a CPU. It leaves a started group alone."""
    launcher, options = config.get("launcher", "none"), config.get("env_cfg", {}).get("dist_cfg", {})
    if launcher == "none" or torch.distributed.is_initialized():
        return
    if launcher == "slurm":
        for ours, theirs in {"RANK": "PROCID", "WORLD_SIZE": "NTASKS", "LOCAL_RANK": "LOCALID"}.items():
            os.environ[ours] = os.environ[f"SLURM_{theirs}"]
        os.environ.setdefault("MASTER_PORT", str(options.get("port", 29500)))
        if "MASTER_ADDR" not in os.environ:
            hosts = subprocess.check_output(["scontrol", "show", "hostname", os.environ["SLURM_NODELIST"]], text=True)
            os.environ["MASTER_ADDR"] = hosts.split()[0]
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    backend = options.get("backend", "nccl") if torch.cuda.is_available() else "gloo"
    torch.distributed.init_process_group(backend, timeout=timedelta(seconds=options.get("timeout", 1800)))
    # mmengine never closes its group, and a rank whose threads outlive the interpreter can abort after a good run.
    atexit.register(torch.distributed.destroy_process_group)


@contextmanager
def naming_lost_ranks() -> Iterator[None]:
    """gloo reports a peer that has died or timed out by a plain RuntimeError."""
    try:
        yield
    except RuntimeError as error:
        if not isinstance(error, torch.distributed.DistError) and "gloo/transport" not in str(error):
            raise
        raise UserError(
            f"Rank {os.environ.get('RANK', 0)} stops because another rank has failed or died; see that one's message. "
            "What was saved is whole, so the run can be resumed."
        ) from error
