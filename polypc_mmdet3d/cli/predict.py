"""`polypc predict`."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from polypc_mmdet3d.deploy.model import Model, load_model
from polypc_mmdet3d.deploy.results import PAGE, write_results
from polypc_mmdet3d.deploy.scans import PlacedScan
from polypc_mmdet3d.errors import UserError, check_choice, printable
from polypc_mmdet3d.io import SUFFIXES, find_clouds, read_cloud
from polypc_mmdet3d.io.frame import Frame
from polypc_mmdet3d.structures import FoundBoxes
from polypc_mmdet3d.tasks.kind import SceneKind


def run(options: Namespace) -> None:
    model = load_model(options.model, options.device)
    for task in options.tasks:
        check_choice(task, "--task", model.tasks)
    files, failed = _output_names(options.files, options.out), 0
    for path, name in files.items():
        try:
            _predict(model, path, options.out / name, options)
        except UserError as error:
            if len(files) == 1:
                raise
            print(f"polypc predict: error: {printable(error)}", file=sys.stderr, flush=True)
            failed += 1
    if failed:
        raise UserError(f"{failed} of {len(files)} files could not be done. The others are in '{options.out}'.")


def _predict(model: Model, path: Path, folder: Path, options: Namespace) -> None:
    if path.is_dir():
        raise UserError(f"The folder '{path}' holds no file that ends in {', '.join(SUFFIXES)}.")
    frame = Frame(options.up, options.units)
    placed = PlacedScan(read_cloud(path, options.colour_range, options.columns), frame, f"'{path}'")
    of_scenes = [task for task in model.tasks if isinstance(model.kinds[task], SceneKind)]
    tasks = options.tasks or (of_scenes if of_scenes and placed.is_room_sized else model.tasks)
    for task in tasks:
        try:
            placed.check(model.kinds[task], task)
        except UserError as error:
            shapes = [] if options.tasks else [task for task in model.tasks if task not in of_scenes]
            raise UserError(f"{error}" + "".join(f" For one object, give --task {each}." for each in shapes)) from None
    _say(_assumptions(path, placed))
    if left_out := [task for task in model.tasks if task not in tasks and not options.tasks]:
        _say(f"  It is as large as a room, so {', '.join(left_out)} is left out. --task asks for it.")
    answers = {task: model.answer(placed, task, options.every_point) for task in tasks}
    shown = {
        task: each.above(options.score_thr) if isinstance(each, FoundBoxes) else each for task, each in answers.items()
    }
    for task, entry in write_results(folder, path, placed, shown, model.classes)["tasks"].items():
        _say(f"  {task}: {_summary(entry)}")
    _say(f"  Open {(folder / PAGE).absolute()}")


def _assumptions(path: Path, placed: PlacedScan) -> str:
    frame, scan = placed.frame, placed.scan
    parts = [f"{len(scan.xyz):,} {'points' if scan.faces is None else 'vertices'}"]
    parts += [f"{(~placed.finite).sum():,} of them not finite"] * (not placed.finite.all())
    parts += [f"{frame.up or 'z'} up{'' if frame.up else ' (assumed; --up)'}"]
    parts += [f"in {frame.units or 'm'}{'' if frame.units else ' (assumed; --units)'}"]
    parts += [" × ".join(f"{side:,.2f}" for side in placed.extent) + " m", *scan.notes]
    parts += ["no colour"] * (scan.rgb is None)
    if axis := placed.other_upward_axis:
        parts += [f"high for a room, so check that {axis} is not up"]
    return f"{path}: {', '.join(parts)}"


def _summary(entry: dict[str, Any]) -> str:
    if "class" in entry:
        return f"{entry['class']}, with a score of {max(entry['scores']):.2f}"
    if "boxes" in entry:
        counts = Counter(box["class"] for box in entry["boxes"])
        return ", ".join(f"{count} × {name}" for name, count in counts.most_common()) or "no box"
    counts = +Counter(dict(zip(entry["classes"], entry["points"], strict=True)))
    return ", ".join(f"{name} {count / counts.total():.0%}" for name, count in counts.most_common(8))


def _output_names(given: Sequence[Path], out: Path) -> dict[Path, Path]:
    """Give every file a folder of its own: its name less the suffix, unless another file would get that too."""
    names, results = dict[Path, Path](), out.resolve()
    for each in given:
        inside = find_clouds(each) if each.is_dir() else []
        inside = [path for path in inside if not path.resolve().is_relative_to(results) or path.stem != "labelled"]
        names |= {path: path.relative_to(each) for path in inside} or {each: Path(each.name or "_")}
    stems, taken = Counter(str(name.with_suffix("")).lower() for name in names.values()), Counter[str]()
    for path, name in names.items():
        suffix = name.suffix.replace(".", "_") if stems[str(name.with_suffix("")).lower()] > 1 else ""
        names[path] = name.with_name(f"{name.stem.strip('.') or '_'}{suffix}")
        taken[key := str(names[path]).lower()] += 1
        if taken[key] > 1:
            names[path] = names[path].with_name(f"{names[path].name}~{taken[key]}")
    return names


def _say(line: str) -> None:
    print(printable(line), flush=True)
