"""From command-line options to a config."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmengine.config import Config, DictAction

from polypc_mmdet3d.engine.config import find_config, load_config


def configure(path: str | Path, options: Namespace) -> Config:
    parsed = Namespace()
    DictAction([], "overrides")(ArgumentParser(), parsed, options.cfg_options)
    config = load_config(find_config(path), parsed.overrides)
    config.work_dir = options.work_dir or config.get("work_dir") or str(Path("work_dirs", Path(path).stem))
    config.launcher = getattr(options, "launcher", "none")
    for loop in ("val_cfg", "test_cfg"):
        if getattr(options, "arch", None) and config.get(loop):
            config[loop].architectures = options.arch
    return config
