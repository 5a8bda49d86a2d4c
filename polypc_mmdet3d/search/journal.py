"""What a search has measured. Everything else follows from its seed, so replaying with this resumes it."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mmengine.dist import is_main_process

from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.files import read_versioned, write_json
from polypc_mmdet3d.models.polypc import PolyPC
from polypc_mmdet3d.search.evolution import Genome
from polypc_mmdet3d.search.settings import Settings

_VERSION = 1
_NOT_IN_SCORES = ("tile_size", "max_height")


class Journal:
    def __init__(self, path: Path, model: PolyPC, settings: Settings, tasks: dict[str, Any]) -> None:
        tasks = {
            name: entry | {"kind": {key: value for key, value in entry["kind"].items() if key not in _NOT_IN_SCORES}}
            for name, entry in tasks.items()
        }
        digest = hashlib.sha256(json.dumps(tasks, sort_keys=True, default=str).encode())
        for _, parameter in sorted(model.named_parameters()):
            digest.update(parameter.detach().cpu().numpy().tobytes())
        # More generations go on from fewer, so their number is no part of what must match.
        identity = asdict(settings) | {"generations": None, "weights and tasks": digest.hexdigest()}
        self.path = path
        self._content: dict[str, Any] = {"format_version": _VERSION, "identity": identity, "measured": {}}
        if path.exists():
            self._content = read_versioned(path, _VERSION)
            stored = self._content["identity"]
            if changed := [key for key in identity if stored.get(key) != identity[key]]:
                raise UserError(
                    f"'{path.parent}' holds a search with other {changed[0]}. Remove it, or give another --work-dir."
                )
        self.measured: dict[str, float] = self._content["measured"]

    @staticmethod
    def key(task: str, what: str, genome: Genome) -> str:
        return f"{task}/{what}/{','.join(map(str, genome))}"

    def save(self) -> None:
        if is_main_process():
            write_json(self.path, self._content)
