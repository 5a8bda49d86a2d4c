"""Finding a data set's files, and the part that each belongs to."""

import fnmatch
from collections.abc import Collection, Mapping
from pathlib import Path

from polypc_mmdet3d.datasets.splits import choose_held_out
from polypc_mmdet3d.io import find_clouds

CLASS_LIST = "classes.txt"
_PARTS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_PARTS |= dict.fromkeys(["val", "valid", "validation"], "val")
_NO_CLOUDS = ("readme", "license", "licence", CLASS_LIST)


def find(folder: Path, *patterns: str) -> list[Path]:
    """Match one pattern for each level below `folder`, in any letter case, passing over hidden files."""
    found = [folder]
    for pattern in patterns:
        children = (child for parent in found if parent.is_dir() for child in parent.iterdir())
        found = [child for child in children if fnmatch.fnmatchcase(child.name.lower(), pattern)]
        found = [child for child in found if not child.name.startswith(".")]
    return sorted(found)


def find_items(folder: Path) -> dict[str, Path]:
    """The clouds at any depth, by their paths within `folder`."""
    clouds = (path for path in find_clouds(folder) if not path.name.lower().startswith(_NO_CLOUDS))
    return {path.relative_to(folder).as_posix(): path for path in clouds}


def part_of(name: str) -> str | None:
    """`train`, `val` or `test`, if one of the item's folders is called so."""
    return next((_PARTS[folder] for folder in name.lower().split("/")[:-1] if folder in _PARTS), None)


def class_of(name: str) -> str | None:
    """The item's first folder that names no part."""
    return next((folder for folder in name.split("/")[:-1] if folder.lower() not in _PARTS), None)


def share_out(strata: Mapping[str, str], share: float, seed: int) -> dict[str, str]:
    """Give each item its part. With no part named, `share` of them test. With no `test`, `val` stands in for it."""
    parts = {name: part_of(name) for name in strata}
    if not any(parts.values()):
        tested: Collection[str] = set(choose_held_out(strata, share, seed))
    else:
        test_part = "test" if "test" in parts.values() else "val"
        tested = {name for name, part in parts.items() if part == test_part}
    return {name: "test" if name in tested else part or "train" for name, part in parts.items()}
