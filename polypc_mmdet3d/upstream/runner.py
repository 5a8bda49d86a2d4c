"""Workarounds for mmengine's Runner."""

import io
import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pprint import pformat
from typing import Any

from mmengine.config import Config
from mmengine.logging import MMLogger
from mmengine.runner import Runner

from polypc_mmdet3d.upstream.ranks import start_process_group


def config_text(entries: Mapping[str, Any]) -> str:
    """mmengine's own text sorts the tasks, gives each number a line, and takes half a second at every save."""
    texts = {key: pformat(value, width=110, sort_dicts=False) for key, value in entries.items()}
    return "".join(f"{key} = {text}".replace("\n", "\n" + " " * len(f"{key} = ")) + "\n" for key, text in texts.items())


class _QuickConfig(Config):
    @property
    def pretty_text(self) -> str:
        return config_text(self.to_dict())


def build_runner(config: Config) -> Runner:
    """Build a Runner whose report of the environment and config, hundreds of lines, goes to the log file only."""
    start_process_group(config)
    with redirect_stdout(io.StringIO()) as hidden:
        runner = Runner.from_cfg(_QuickConfig(config.to_dict(), filename=config.filename))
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
