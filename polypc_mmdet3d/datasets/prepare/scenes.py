"""A user's scans, with a label for each point or a JSON file of boxes beside each."""

import json
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_URL, uuid5

import numpy as np

from polypc_mmdet3d.datasets.frames import robust_bounds, scene_origin
from polypc_mmdet3d.datasets.prepare.finding import CLASS_LIST, find, share_out
from polypc_mmdet3d.datasets.prepare.plan import Contents, Found, Item, Options, Plan
from polypc_mmdet3d.datasets.scenes import INDEX, VERSION
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.files import write_array, write_json
from polypc_mmdet3d.io.boxes import read_boxes
from polypc_mmdet3d.io.las import NEVER_CLASSIFIED
from polypc_mmdet3d.io.meshes import sample_surface
from polypc_mmdet3d.io.scan import Scan, usable_rows
from polypc_mmdet3d.structures import NO_LABEL

_LEAST_SCANS, _MOST_CLASSES, _TALLEST = 3, 1000, 500


def plan(folder: Path, files: Mapping[str, Path], options: Options, kind: str) -> Plan:
    """`kind` is `labels` or `boxes`."""
    if len(files) < _LEAST_SCANS:
        raise UserError(
            f"'{folder}' has {len(files)} scans. Training, validation and test need one each; cut yours up."
        )
    boxes, items = box_files(files) if kind == "boxes" else {}, {}
    lists = find(folder, CLASS_LIST)
    for name, path in files.items():
        beside = (boxes.get(name) or path.with_suffix(".json")) if kind == "boxes" else None
        items[name] = Item([path, *filter(None, [beside]), *lists], partial(_convert, path, beside, name, options))
    finish = partial(_finish, kind, _read_class_list(lists[0]) if lists else {}, options)
    return Plan(folder, folder.resolve().name.lower(), items, finish, is_own=True)


def box_files(files: Mapping[str, Path]) -> dict[str, Path | None]:
    folders = {path.parent for path in files.values()}
    found = {path.with_suffix(""): path for folder in folders for path in find(folder, "*.json")}
    return {name: found.get(path.with_suffix("")) for name, path in files.items()}


def _convert(path: Path, box_file: Path | None, name: str, options: Options, folder: Path) -> Found:
    scan, file = options.read(path), f"{uuid5(NAMESPACE_URL, json.dumps(name)).hex}.bin"
    points = scan.points(options.frame)
    if box_file and scan.faces is not None and (surface := sample_surface(points, scan.faces)) is not None:
        points = surface
    if not (usable := usable_rows(points)).any():
        raise UserError(f"'{path}' has no point whose numbers are all finite.")
    points = np.pad(points[usable], [(0, 0), (0, 6 - points.shape[1])])
    bounds = robust_bounds(points[:, :3])
    origin, extent = scene_origin(bounds), bounds[1] - bounds[0]
    if extent[2] > _TALLEST and not options.units:
        raise UserError(f"'{path}' would be {extent[2]:,.0f} m high. Give its --units, and its upward axis with --up.")
    points[:, :3] -= origin
    found = {"file": file, "points": len(points), "extent": extent.tolist(), "has_colour": scan.rgb is not None}
    if box_file:
        boxes, classes = read_boxes(box_file, options.frame)
        boxes[:, :3] -= origin
        if (abs(boxes[:, :2]) > extent[:2] + boxes[:, 3:5].max(1, keepdims=True, initial=0) + extent.max()).any():
            raise UserError(
                f"'{box_file}' has a box far outside its scan. Give boxes in the scan's own frame and units."
            )
        found |= {"boxes": boxes.tolist(), "classes": classes}
    else:
        found |= _keep_labels(scan, usable, path, folder.parent / file)
    write_array(folder / "points" / file, points.astype(np.float32))
    return found


def _keep_labels(scan: Scan, usable: np.ndarray, path: Path, temporary: Path) -> Found:
    """Store each point's place among the scan's own labels, since the classes are known only when all are read."""
    if scan.labels is None:
        raise UserError(f"'{path}' has no field 'label' or 'class', and no JSON file of boxes beside it.")
    labels = np.nan_to_num(scan.labels[usable].astype(np.float64), nan=NO_LABEL)
    values, places = np.unique(labels, return_inverse=True)
    if len(values) > _MOST_CLASSES or (values % 1).any():
        raise UserError(f"The labels of '{path}' are not whole numbers of at most {_MOST_CLASSES:,} classes.")
    write_array(temporary, places.astype(np.int16))
    numbers = [int(value) for value in values]
    return {"numbers": numbers, "classes": [scan.class_names.get(number, str(number)) for number in numbers]}


def _finish(
    kind: str, listed: Mapping[int, str], options: Options, folder: Path, found: Mapping[str, Found]
) -> Contents:
    named = {name: _class_names(scene, listed) for name, scene in found.items()}
    classes, left_out = _order_classes(found, named, listed)
    if len(classes) < (1 if kind == "boxes" else 2):
        raise UserError(f"The scans' {kind} are of {len(classes)} classes, which leaves nothing to learn.")
    # Scans with no box sort last, so that the held-out and the test scans include one with a box.
    strata = {name: "labelled" if set(names) & set(classes) else "unlabelled" for name, names in named.items()}
    parts = share_out(strata, options.held_out, options.seed)
    index: dict[str, Any] = {"format_version": VERSION, "kind": kind, "classes": classes, "train": [], "test": []}
    for name, scene in found.items():
        labels = np.array([classes.index(each) if each in classes else NO_LABEL for each in named[name]], np.int64)
        entry = {"name": name} | {key: scene[key] for key in ("file", "points", "extent", "has_colour")}
        if kind == "boxes":
            boxes = np.reshape(scene["boxes"], (-1, 7))[labels != NO_LABEL]
            entry |= {"boxes": boxes.tolist(), "labels": labels[labels != NO_LABEL].tolist()}
        else:
            write_array(folder / "labels" / scene["file"], labels[np.fromfile(folder.parent / scene["file"], np.int16)])
        index["test" if parts[name] == "test" else "train"].append(entry)
    write_json(folder / INDEX, index)
    notes = [f"Not learnt, since {CLASS_LIST} does not list them: {', '.join(left_out)}."] * bool(left_out)
    training = {name: stratum for name, stratum in strata.items() if parts[name] != "test"}
    return Contents(training, len(index["test"]), [name for name in parts if parts[name] == "val"], notes)


def _class_names(scene: Found, listed: Mapping[int, str]) -> list[str | None]:
    """One for each box, or for each of the scan's label numbers. None stands for points with no label."""
    if "numbers" not in scene:
        return scene["classes"]
    return [
        listed.get(number, None if number < 0 or name == NEVER_CLASSIFIED else f"label {number}" if listed else name)
        for number, name in zip(scene["numbers"], scene["classes"], strict=True)
    ]


def _order_classes(
    found: Mapping[str, Found], named: Mapping[str, list[str | None]], listed: Mapping[int, str]
) -> tuple[list[str], list[str]]:
    """Return the classes, in the order of the list, of their numbers or of their names, and the names left out."""
    numbered = (zip(found[scan].get("numbers", [0] * len(names)), names, strict=True) for scan, names in named.items())
    seen = dict.fromkeys(name for _, name in sorted(pair for pairs in numbered for pair in pairs if pair[1]))
    classes = list(dict.fromkeys(listed.values()) if listed else seen)
    return classes, [name for name in seen if name not in classes]  # type: ignore[misc, return-value]


def _read_class_list(path: Path) -> dict[int, str]:
    """A name on each line, counted from 0, or a number and a name."""
    lines = [line.strip() for line in path.read_text("utf-8-sig", "replace").splitlines()]
    lines = [line for line in lines if line and not line.startswith("#")]
    numbered = [re.fullmatch(r"(\d+)\s*[\s,;:=]\s*\"?(.+?)\"?", line) for line in lines]
    if not any(numbered):
        return dict(enumerate(lines))
    if not all(numbered[1:]):  # The first may be a title.
        raise UserError(f"Some lines of '{path}' start with a number, and some do not. Number all or none.")
    return {int(match[1]): match[2] for match in numbered if match}
