"""From command-line options to a config."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmengine.config import Config, DictAction

import polypc_mmdet3d
from polypc_mmdet3d.engine.config import load_config


def shipped_config(name: str) -> Path:
    """An installed package holds the configs in `.mim`; a checkout has them beside it."""
    package = Path(polypc_mmdet3d.__file__).parent
    return (package / ".mim" if (package / ".mim").is_dir() else package.parent) / "configs" / name


def configure(path: str | Path, options: Namespace) -> Config:
    parsed = Namespace()
    DictAction([], "overrides")(ArgumentParser(), parsed, options.cfg_options)
    config = load_config(path, parsed.overrides)
    config.work_dir = options.work_dir or config.get("work_dir") or str(Path("work_dirs", Path(path).stem))
    config.launcher = getattr(options, "launcher", "none")
    for loop in ("val_cfg", "test_cfg"):
        if getattr(options, "arch", None) and config.get(loop):
            config[loop].architectures = options.arch
    return config
