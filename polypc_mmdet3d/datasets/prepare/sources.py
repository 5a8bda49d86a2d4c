"""Recognising what a folder holds."""

from pathlib import Path

from polypc_mmdet3d.datasets.prepare import s3dis, scenes, shape_releases, shapes, sunrgbd, sunrgbd_raw
from polypc_mmdet3d.datasets.prepare.finding import class_of, find, find_items, part_of
from polypc_mmdet3d.datasets.prepare.plan import Options, Plan
from polypc_mmdet3d.errors import UserError

_RELEASES = (
    s3dis.plan,
    sunrgbd.plan,
    sunrgbd_raw.plan,
    shape_releases.plan_resampled_modelnet,
    shape_releases.plan_hdf5_modelnet,
    shape_releases.plan_scanobjectnn,
)


def find_plans(folder: Path, options: Options) -> list[Plan]:
    """Plan the data sets that `folder` and its subfolders are, or else a task of its files."""
    if not folder.is_dir():
        raise UserError(f"The folder '{folder}' does not exist. Give the folder of a data set.")
    if options.kind:
        return [_own_task(folder, options)]
    plans = _release(folder, options)
    for child in find(folder, "*"):
        if not child.name.lower().startswith(shape_releases.SCANOBJECTNN_FOLDERS):  # Those are part of `folder`'s.
            plans += _among_others(child, options)
    return plans or [_own_task(folder, options)]


def _release(folder: Path, options: Options) -> list[Plan]:
    return next(([plan] for recognise in _RELEASES if (plan := recognise(folder, options))), [])


def _among_others(folder: Path, options: Options) -> list[Plan]:
    """Unless it is named itself, a folder of classes counts only if they have `train` folders, as ModelNet's do."""
    if plans := _release(folder, options):
        return plans
    files = find_items(folder) if find(folder, "*", "train") else {}
    return [shapes.plan(folder, files, options)] if len(set(map(class_of, files)) - {None}) > 1 else []


def _own_task(folder: Path, options: Options) -> Plan:
    if not (files := find_items(folder)):
        raise UserError(
            f"'{folder}' holds no data set that can be prepared. Expected an unpacked release of ModelNet40, "
            "ScanObjectNN, S3DIS or SUN RGB-D, a folder of clouds for each class, scans with a label for each point, "
            "or scans with a JSON file of boxes beside each."
        )
    kind = options.kind or _guess_kind(folder, files, options)
    return shapes.plan(folder, files, options) if kind == "shapes" else scenes.plan(folder, files, options, kind)


def _guess_kind(folder: Path, files: dict[str, Path], options: Options) -> str:
    if any(map(scenes.box_files(files).get, files)):
        return "boxes"
    if len(set(map(class_of, files)) - {None}) < 2:
        return "labels"
    name, path = next(iter(files.items()))
    if path.suffix.lower() in (".ply", ".las", ".laz") and not (
        part_of(name) and name.startswith(f"{class_of(name)}/")
    ):
        try:
            labels = options.read(path).labels
        except UserError:  # It will be named among the unreadable items.
            labels = None
        if labels is not None and labels.min() < labels.max():
            raise UserError(
                f"The subfolders of '{folder}' could be classes, but '{name}' also has a label for each point. "
                "Say which to learn: --kind shapes or --kind labels."
            )
    return "shapes"
