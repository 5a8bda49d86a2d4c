"""The files that a prediction leaves for one scan."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from polypc_mmdet3d.deploy.scans import PlacedScan
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.files import atomic_path, write_json
from polypc_mmdet3d.io.boxes import describe_boxes
from polypc_mmdet3d.io.las import write_las
from polypc_mmdet3d.io.ply import write_ply
from polypc_mmdet3d.structures import NO_LABEL, Answer, FoundBoxes, PointLabels
from polypc_mmdet3d.visualization.page import write_page
from polypc_mmdet3d.visualization.picture import draw_picture
from polypc_mmdet3d.visualization.scene import Scene

VERSION = 1
JSON, PICTURE, PAGE = "prediction.json", "picture.png", "page.html"
Classes = Mapping[str, Sequence[str]]


def write_results(
    folder: Path, source: Path, placed: PlacedScan, answers: Mapping[str, Answer], classes: Classes
) -> dict[str, Any]:
    """`answers` are those for `placed.cloud`. Returns what the JSON holds, which is written last."""
    if source.resolve().parent == folder.resolve():
        raise UserError(f"'{source}' lies where its own results would go. Give another --out.")
    labelled = [task for task, answer in answers.items() if isinstance(answer, PointLabels)]
    fields = {task: "label" if len(labelled) == 1 else f"label_{task}"[:32] for task in labelled}
    labels = {task: placed.to_user(answers[task]).labels for task in labelled}  # type: ignore[union-attr]
    columns, is_las = {fields[task]: labels[task] for task in labelled}, source.suffix.lower() in (".las", ".laz")
    cloud = f"labelled{source.suffix.lower() if is_las else '.ply'}"
    if labelled:
        with atomic_path(folder / cloud) as partial:
            if is_las:
                write_las(partial, source, columns)
            else:
                write_ply(partial, placed.scan, columns, {fields[task]: classes[task] for task in labelled})
    scene = Scene.of(source.name, placed.cloud, answers, classes)
    draw_picture(scene, folder / PICTURE)
    write_page(scene, folder / PAGE)

    tasks = {}
    for task, answer in answers.items():
        names = classes[task]
        if isinstance(answer, PointLabels):
            counts = np.bincount(labels[task][labels[task] != NO_LABEL], minlength=len(names))
            entry = {"cloud": cloud, "field": fields[task], "points": counts.tolist()}
        elif isinstance(answer, FoundBoxes):
            entry = {"boxes": _boxes(answer, names, placed)}
        else:
            entry = {"class": names[answer.label], "label": answer.label, "scores": answer.scores.tolist()}
        tasks[task] = {"classes": list(names), **entry}
    content = {
        "format_version": VERSION,
        "file": source.name,
        "points": len(placed.finite),
        "non_finite": int((~placed.finite).sum()),
        "up": placed.frame.up or "z",
        "units": placed.frame.units or "m",
        "assumed": list(placed.scan.notes),
        "tasks": tasks,
    }
    write_json(folder / JSON, content)
    return content


def _boxes(found: FoundBoxes, names: Sequence[str], placed: PlacedScan) -> list[dict[str, Any]]:
    boxes = describe_boxes(found.boxes, [names[label] for label in found.labels], placed.frame)
    return [
        {"label": label, "score": round(score, 4)} | box
        for box, label, score in zip(boxes, found.labels.tolist(), found.scores.tolist(), strict=True)
    ]
