"""Boxes in JSON, as `polypc prepare` reads and `polypc predict` writes them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from polypc_mmdet3d.io.frame import Frame, box_corners
from polypc_mmdet3d.io.reading import naming_faults
from polypc_mmdet3d.io.scan import Unreadable

_EXAMPLE = '{"boxes": [{"class": "chair", "centre": [1, 2, 0.4], "size": [0.6, 0.5, 0.8], "yaw": 0}]}'


def read_boxes(path: Path, frame: Frame) -> tuple[np.ndarray, list[str]]:
    """Return (T, 7) in the project's frame, and each box's class."""
    with naming_faults(path):
        content = json.loads(path.read_bytes())
        entries = content.get("boxes") if isinstance(content, dict) else content
        if not isinstance(entries, list):
            raise Unreadable(f"has no list of boxes. Expected: {_EXAMPLE}")
        read = [_read_box(entry, number) for number, entry in enumerate(entries, 1)]
    boxes = frame.boxes_to_project(np.reshape([box for box, _ in read], (-1, 7)))
    boxes[:, 2] -= boxes[:, 5] / 2
    return boxes, [name for _, name in read]


def describe_boxes(boxes: np.ndarray, classes: Sequence[str], frame: Frame) -> list[dict[str, Any]]:
    """The reverse of `read_boxes`, with each box's corners too."""
    corners, boxes = frame.to_user(box_corners(boxes)), frame.boxes_to_user(boxes).round(6)
    return [
        {"class": name, "centre": own.mean(0).round(6).tolist(), "size": box[3:6], "yaw": box[6]}
        | {"corners": own.round(6).tolist()}
        for name, box, own in zip(classes, boxes.tolist(), corners, strict=True)
    ]


def _read_box(entry: Any, number: int) -> tuple[np.ndarray, str]:
    try:
        fields = {key.lower(): value for key, value in entry.items()}
        centre, name = fields.get("centre") or fields["center"], str(fields["class"]).strip()
        box = np.append(np.array([centre, fields["size"]], np.float64).reshape(6), float(fields.get("yaw", 0)))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise Unreadable(f"lacks a class, a centre or a size in box {number}. Expected: {_EXAMPLE}") from None
    if unknown := [
        key for key in fields if key.startswith(("rot", "angle", "heading", "quat")) and "yaw" not in fields
    ]:
        raise Unreadable(f"turns box {number} by '{unknown[0]}', which is not read. Give 'yaw', in radians.")
    if not name or not np.isfinite(box).all() or box[3:6].min() <= 0 or abs(box[6]) > 2 * np.pi + 0.01:
        raise Unreadable(f"needs a class name, a positive size and a yaw in radians in box {number}.")
    return box, name
