"""Reading a config, and refusing a wrong key before anything runs."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmdet3d import registry
from mmdet3d.models.layers.pointnet_modules.builder import SA_MODULES
from mmengine.config import Config
from mmengine.runner import LogProcessor, Runner

from polypc_mmdet3d.errors import UserError, check_keys, suggestion

_REQUIRED = ("model", "train_dataloader", "train_cfg", "optim_wrapper")
_OPTIONAL = (
    *("val_dataloader", "val_cfg", "val_evaluator", "test_dataloader", "test_cfg", "test_evaluator"),
    *("param_scheduler", "default_hooks", "custom_hooks", "model_wrapper_cfg", "visualizer", "log_processor"),
    *("log_level", "env_cfg", "randomness", "load_from", "resume", "launcher", "work_dir", "experiment_name"),
    *("default_scope", "custom_imports", "architectures", "search_cfg"),
)
_REGISTRIES = [
    getattr(registry, name)
    for name in (
        *("MODELS", "TASK_UTILS", "DATASETS", "TRANSFORMS", "METRICS", "LOOPS", "HOOKS", "OPTIM_WRAPPERS"),
        *("OPTIMIZERS", "PARAM_SCHEDULERS", "MODEL_WRAPPERS", "VISUALIZERS", "VISBACKENDS"),
    )
] + [SA_MODULES]
_READ_BY_BUILDERS = ("type", "_scope_", "constructor", "priority")


def shipped_config(name: str) -> Path:
    """An installed package holds the configs in `.mim`; a checkout has them beside it."""
    package = Path(__file__).parents[1]
    return (package / ".mim" if (package / ".mim").is_dir() else package.parent) / "configs" / name


def find_config(given: str | Path) -> str | Path:
    """A name such as `polypc_tiny` stands for the shipped config."""
    return next((path for path in shipped_config("").rglob("polypc_*.py") if path.stem == str(given)), given)


def read_config_file(path: str | Path) -> Config:
    if not Path(path).is_file():
        raise UserError(f"The config '{path}' does not exist. Give a file, or a name such as polypc_tiny.")
    try:
        return Config.fromfile(str(path))
    except Exception as error:  # A config is a program, and can fail in any way.
        raise UserError(f"The config '{path}' cannot be read: {type(error).__name__}: {error}") from error


def load_config(path: str | Path, options: Mapping[str, Any] | None = None) -> Config:
    """Read a config, apply `options` given by dotted keys, and check every key.

    A config's own helper variables start with an underscore. They are dropped, since changing one would do nothing.
    """
    config = read_config_file(path)
    for key in [key for key in config if key.startswith("_")]:
        config.pop(key)
    for key, value in (options or {}).items():
        try:
            config.merge_from_dict({key: value})
        except (KeyError, TypeError, AttributeError) as error:
            raise UserError(f"The config key '{key}' cannot be set: {error}") from error
    try:
        check_keys(list(config), "", _REQUIRED, _OPTIONAL)
    except UserError as error:
        raise UserError(f"{error} (A config's own helper variables must start with '_'.)") from None
    for key, function in {"randomness": Runner.set_randomness, "log_processor": LogProcessor}.items():
        check_keys(config.get(key, {}), key, optional=inspect.signature(function).parameters)
    check_keys(
        config.get("env_cfg", {}), "env_cfg", optional=["cudnn_benchmark", "mp_cfg", "dist_cfg", "resource_limit"]
    )
    for name, hook in config.get("default_hooks", {}).items():
        if hook is not None and "type" not in hook:
            raise UserError(
                f"'default_hooks.{name}' names no type. {suggestion(name, set(config.default_hooks) - {name})}"
            )
    _check_components(config.to_dict(), "")
    return config


def recipe_of(config: Config) -> dict[str, Any]:
    """A config as plain data, less what belongs to one run of it."""
    of_one_run = ("work_dir", "load_from", "resume", "launcher")
    return {key: value for key, value in config.to_dict().items() if key not in of_one_run}


def _check_components(entry: Any, where: str) -> None:
    """Check each dict that names a `type` against the arguments of that class."""
    if isinstance(entry, Mapping) and isinstance(entry.get("type"), str):
        component = next(filter(None, (each.get(entry["type"]) for each in _REGISTRIES)), None)
        if component is None:
            known = {name for each in _REGISTRIES for name in each.module_dict}
            raise UserError(
                f"'{where}.type' is '{entry['type']}', which is not registered. {suggestion(entry['type'], known)}"
            )
        if (arguments := _arguments(component)) is not None:
            check_keys([key for key in entry if key not in _READ_BY_BUILDERS], where, optional=arguments)
    children = entry.items() if isinstance(entry, Mapping) else enumerate(entry) if isinstance(entry, list) else ()
    for key, child in children:
        _check_components(child, f"{where}.{key}" if where else str(key))


def _arguments(component: Any) -> set[str] | None:
    """The keywords that a class takes, following `**kwargs` up its bases. None if they cannot be told."""
    names: set[str] = set()
    for base in getattr(component, "__mro__", ()):
        if base is object:
            return names
        if "__init__" in vars(base):
            parameters = list(inspect.signature(base.__init__).parameters.values())[1:]
            names |= {each.name for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)}
            if all(each.kind != each.VAR_KEYWORD for each in parameters):
                return names
    return None
