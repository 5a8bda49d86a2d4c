"""Cutting subnets out of a supernet, into one file that describes itself."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmengine.config import Config
from safetensors.torch import save

from polypc_mmdet3d.deploy.model import METADATA_KEY, VERSION, Model
from polypc_mmdet3d.engine.architectures import Choice, choose_architectures
from polypc_mmdet3d.engine.runs import open_model
from polypc_mmdet3d.engine.score_loops import CALIBRATION_GROUPS, calibrate
from polypc_mmdet3d.errors import check_choice
from polypc_mmdet3d.files import atomic_path
from polypc_mmdet3d.machine import default_device
from polypc_mmdet3d.models.polypc import PolyPC


def export(config: Config, path: Path, names: Sequence[str] = (), choice: Choice | None = None) -> Model:
    """Write the tasks `names`, or all, of the checkpoint `config.load_from`.

    Training data is read only for a task whose architecture the checkpoint holds no statistics for.
    """
    config.resume = False
    supernet, tasks = open_model(config)
    for name in names:
        check_choice(name, "--tasks", tasks)
    supernet.to(default_device())
    architectures = choose_architectures(choice or config.get("architectures"), supernet)
    groups = (config.get("test_cfg") or {}).get("calibration_groups", CALIBRATION_GROUPS)
    names = [name for name in tasks if name in names or not names]
    for name in names:
        calibrate(supernet, tasks[name], architectures[name], groups)

    description = json.dumps(_describe(config.to_dict()["model"], supernet, names))
    model = Model(json.loads(description))
    # A subnet's corner is the supernet's, cut to what is used, so every tensor is the start of the one of its name.
    whole = supernet.state_dict()
    cut = {
        key: whole[key][tuple(map(slice, own.shape))].cpu().clone() for key, own in model.network.state_dict().items()
    }
    model.network.load_state_dict(cut)
    with atomic_path(path) as partial:
        partial.write_bytes(save({key: each.contiguous() for key, each in cut.items()}, {METADATA_KEY: description}))
    return model


def _describe(config: dict[str, Any], supernet: PolyPC, names: Sequence[str]) -> dict[str, Any]:
    tasks = {
        name: {key: config["tasks"][name][key] for key in ("kind", "in_channels", "head")}
        | {"architecture": supernet.calibrated[name].to_dict(), "classes": list(supernet.classes[name])}
        for name in names
    }
    founders = [space.to_dict() for space in supernet.founders]
    shared = {"backbone": config["backbone"], "precision": supernet.precision, "founders": founders}
    return {"format_version": VERSION, **shared, "tasks": tasks}
