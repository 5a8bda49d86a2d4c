"""The releases of ModelNet40 and ScanObjectNN that are no folders of meshes. All are y up."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from polypc_mmdet3d.datasets.prepare import shapes
from polypc_mmdet3d.datasets.prepare.finding import find
from polypc_mmdet3d.datasets.prepare.plan import Found, Item, Options, Plan
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.io import read_cloud
from polypc_mmdet3d.io.frame import Frame

SCANOBJECTNN_FOLDERS = ("h5_files", "main_split")
_Y_UP = Frame("y")
_SCANOBJECTNN_CLASSES = (
    *("bag", "bin", "box", "cabinet", "chair", "desk", "display", "door", "shelf", "table", "bed", "pillow"),
    *("sink", "sofa", "toilet"),
)
# The folder, the end of the files' names, and the sizes of the parts where we know them.
_SCANOBJECTNN_VARIANTS = {
    "PB_T50_RS": ("main_split", "_augmentedrot_scale75", (11416, 2882)),
    "PB_T50_R": ("main_split", "_augmentedrot", None),
    "PB_T25_R": ("main_split", "_augmented25rot", None),
    "PB_T25": ("main_split", "_augmented25_norot", None),
    "OBJ_BG": ("main_split", "", (2309, 581)),
    "OBJ_ONLY": ("main_split_nobg", "", (2309, 581)),
}


def plan_resampled_modelnet(folder: Path, options: Options) -> Plan | None:
    if not find(folder, "modelnet40_shape_names.txt"):
        return None
    classes, items, labels = _words(folder, "modelnet40_shape_names.txt"), {}, {}
    for part in ("train", "test"):
        for name in _words(folder, f"modelnet40_{part}.txt"):
            if (of_class := name.rpartition("_")[0]) not in classes:
                raise UserError(f"'{folder}' lists the shape '{name}', which is of none of its classes.")
            path = folder / of_class / f"{name}.txt"
            items[name], labels[name] = (
                Item([path], partial(_convert_text, path, name)),
                (part, classes.index(of_class)),
            )
    return Plan(folder, "modelnet40", items, partial(shapes.finish, classes, labels), None, shapes.MODELNET40_SIZES)


def plan_hdf5_modelnet(folder: Path, options: Options) -> Plan | None:
    files = {path: part for part in ("train", "test") for path in find(folder, f"ply_data_{part}*.h5")}
    if not files:
        return None
    return _plan_hdf5(folder, "modelnet40", files, _words(folder, "shape_names.txt"))._replace(
        official_sizes=(9840, 2468)
    )


def plan_scanobjectnn(folder: Path, options: Options) -> Plan | None:
    """The easier `main_split_nobg` has files of the same names as `main_split`, so the folder's name counts."""
    splits = [folder.resolve(), *find(folder, "main_split*"), *find(folder, "h5_files", "main_split*")]
    splits = [split for split in splits if find(split, "*_objectdataset*.h5")]
    if not splits:
        return None
    variant = options.variant_among(list(_SCANOBJECTNN_VARIANTS))
    wanted, ending, sizes = _SCANOBJECTNN_VARIANTS[variant]
    files = {}
    for part, start in {"train": "training", "test": "test"}.items():
        name = f"{start}_objectdataset{ending}.h5"
        if not (paths := [path for split in splits if split.name.lower() == wanted for path in find(split, name)]):
            raise UserError(
                f"'{folder}' has no {wanted}/{name}, which is {variant}. Add it, or give another --variant."
            )
        files[paths[0]] = part
    return _plan_hdf5(folder, "scanobjectnn", files, _SCANOBJECTNN_CLASSES)._replace(
        variant=variant, official_sizes=sizes
    )


def _plan_hdf5(folder: Path, name: str, files: Mapping[Path, str], classes: Sequence[str]) -> Plan:
    items = {path.name: Item([path], partial(_convert_hdf5, path, part, len(classes))) for path, part in files.items()}
    return Plan(folder, name, items, partial(shapes.finish, classes, {}))


def _words(folder: Path, name: str) -> list[str]:
    if not (paths := find(folder, name)):
        raise UserError(f"'{folder}' has no '{name}'. Unpack the whole release.")
    return paths[0].read_text("utf-8-sig", "replace").split()


def _convert_text(path: Path, name: str, folder: Path) -> Found:
    """Its points are in the order of furthest-point sampling, so the first cover the shape evenly."""
    xyz = read_cloud(path, columns="x,y,z,nx,ny,nz").xyz[: shapes.SURFACE_POINTS]
    if not np.isfinite(xyz).all():
        raise UserError(f"'{path}' holds a NaN or an infinity.")
    return shapes.store(folder, {name: _Y_UP.to_project(xyz)})


def _convert_hdf5(path: Path, part: str, classes: int, folder: Path) -> Found:
    try:
        with h5py.File(path, locking=False) as file:
            clouds, labels = file["data"][:], file["label"][:].ravel()
    except (OSError, KeyError) as error:
        raise UserError(f"'{path}' is cut short, damaged, or has no 'data' and 'label' ({error}).") from error
    if clouds.shape[::2] != (len(labels), 3) or not clouds.size or not np.isfinite(clouds).all():
        raise UserError(f"'{path}' does not hold a finite (N, 3) cloud for each label.")
    if not np.isin(labels, range(classes)).all():
        raise UserError(f"'{path}' has a label outside 0 to {classes - 1}.")
    names = [f"{path.name}/{number}" for number in range(len(labels))]
    found = shapes.store(folder, dict(zip(names, _Y_UP.to_project(clouds), strict=True)))
    return found | {"labels": {name: (part, int(label)) for name, label in zip(names, labels, strict=True)}}
