"""Workarounds for mmengine's Runner."""

import atexit
import io
import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import timedelta
from typing import Any

import torch
from mmengine.config import Config
from mmengine.logging import MMLogger
from mmengine.runner import Runner


def build_runner(config: Config) -> Runner:
    """Build a Runner whose report of the environment and config, hundreds of lines, goes to the log file only."""
    start_process_group(config)
    with redirect_stdout(io.StringIO()) as hidden:
        runner = Runner.from_cfg(config)
    for handler in runner.logger.handlers:
        if handler.stream is hidden:
            handler.setStream(sys.stdout)
    return runner


def make_checkpoint_plain(checkpoint: dict[str, Any]) -> None:
    """The message hub holds objects that `weights_only` refuses to load, and grows with every step."""
    checkpoint["message_hub"] = {"log_scalars": {}, "runtime_info": {}, "resumed_keys": {}}


def never_run_stored_config(checkpoint: dict[str, Any]) -> None:
    """`Runner.resume` executes this entry as Python. Nothing that we save has it."""
    checkpoint.get("meta", {}).pop("config", None)


@contextmanager
def quiet(logger: MMLogger | None = None) -> Iterator[None]:
    """mmdet3d's data sets log a table whenever one is built, and mmengine warns of its own calls when it saves."""
    logger = logger or MMLogger.get_current_instance()
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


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
