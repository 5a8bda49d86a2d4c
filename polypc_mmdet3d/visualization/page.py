"""A scene as one HTML file that needs no network."""

import json
from base64 import b64encode
from pathlib import Path

import numpy as np

from polypc_mmdet3d.files import write_text
from polypc_mmdet3d.visualization.scene import AZIMUTH, EDGES, ELEVATION, Scene

_TEMPLATE = Path(__file__).with_suffix(".html")


def write_page(scene: Scene, path: Path) -> None:
    """All that a user named travels as JSON, which the page's script shows as text."""
    layers = [
        {"task": layer.task, "classes": list(layer.classes), "colours": (layer.colours * 255).round().tolist()}
        | {"labels": _packed(layer.labels, "<u2")}
        | ({} if layer.corners is None else {"corners": _packed(layer.corners), "scores": _packed(layer.scores)})
        for layer in scene.layers
    ]
    content = {"title": scene.title, "captions": list(scene.captions), "layers": layers}
    content |= {"xyz": _packed(scene.xyz), "rgb": _packed((scene.rgb * 255).round(), "u1")}
    view = {"cut": scene.cut, "radius": scene.radius, "azimuth": AZIMUTH, "elevation": ELEVATION, "edges": EDGES}
    text = json.dumps(content | view).replace("<", "\\u003c")
    write_text(path, _TEMPLATE.read_text("utf-8").replace("SCENE_AS_JSON", text))


def _packed(values: object, dtype: str = "<f4") -> str:
    return b64encode(np.asarray(values).astype(dtype).tobytes()).decode()
