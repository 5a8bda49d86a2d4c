"""A cloud as a user stored it, and making one from named columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from polypc_mmdet3d.io.frame import Frame

MOST_POINTS = 50_000_000
_ALIASES = {
    "x": ("easting", "east", "posx", "points0"),
    "y": ("northing", "north", "posy", "points1"),
    "z": ("elevation", "posz", "points2"),
    "red": ("r", "rf", "diffusered"),
    "green": ("g", "gf", "diffusegreen"),
    "blue": ("b", "bf", "diffuseblue"),
    "label": ("labels", "class", "classid", "classification", "semantic", "semanticlabel", "semanticid", "segment"),
}
_MEANINGS = {alias: meaning for meaning, aliases in _ALIASES.items() for alias in (meaning, *aliases)}
AXES, CHANNELS = ("x", "y", "z"), ("red", "green", "blue")


class Unreadable(Exception):
    """Continues a sentence that starts with the file's name."""


class Table(NamedTuple):
    """What a format's reader returns."""

    columns: Mapping[str, np.ndarray]
    """By `meaning`, where the file says or shows it."""
    notes: Sequence[str] = ()
    faces: np.ndarray | None = None
    class_names: Mapping[int, str] = {}


@dataclass(frozen=True)
class Scan:
    xyz: np.ndarray
    """(N, 3) float64, in the file's order, frame and units. A mesh's are its vertices."""
    rgb: np.ndarray | None = None
    """(N, 3) float32, from 0 to 1."""
    labels: np.ndarray | None = None
    """(N,), as stored."""
    faces: np.ndarray | None = None
    """A mesh's triangles, (F, 3)."""
    class_names: Mapping[int, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    """What was assumed in reading it."""

    def points(self, frame: Frame) -> np.ndarray:
        """Return (N, 3) z up and in metres, or (N, 6) with colour from 0 to 255, in float64."""
        points = np.empty((len(self.xyz), 3 if self.rgb is None else 6))
        frame.to_project(self.xyz, points[:, :3])
        if self.rgb is not None:
            np.multiply(self.rgb, 255, out=points[:, 3:])
        return points


def usable_rows(points: np.ndarray) -> np.ndarray:
    """Those whose numbers are all finite, and are no placeholder such as 3.4e38."""
    return (abs(points) < 1e12).all(1)


def meaning(name: str) -> str:
    """`//X (m)` is `x` and `scalar_Label` is `label`. A name with no meaning here comes back in lower case."""
    bare = re.sub(r"[(\[].*|^scalar|[\W_]", "", name.strip().lower())
    return _MEANINGS.get(bare, bare)


def by_meaning(names: Sequence[str], columns: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Of two with one meaning, that which bears the meaning's own name counts, or else the first."""
    pairs = sorted(zip(names, columns, strict=True), key=lambda pair: pair[0].lower() != meaning(pair[0]))
    return {meaning(name): column for name, column in reversed(pairs)}


def check_size(points: int) -> None:
    if points > MOST_POINTS:
        raise Unreadable(f"has or claims {points:,} points, and the limit is {MOST_POINTS:,}. Split or thin it.")
    if points < 1:
        raise Unreadable("holds no points.")


def check_whole(found: int, promised: int, what: str = "points") -> None:
    if found < promised:
        raise Unreadable(f"is cut short: it has {found:,} of the {promised:,} {what} that its header promises.")


def to_scan(table: Table, colour_range: float | None) -> Scan:
    columns, notes = table.columns, list(table.notes)
    if missing := [axis for axis in AXES if axis not in columns]:
        raise Unreadable(f"has no numbers named '{missing[0]}'.")
    check_size(len(columns["x"]))
    xyz = np.stack([columns[axis] for axis in AXES], 1, dtype=np.float64)
    rgb = None
    if all(channel in columns for channel in CHANNELS):
        rgb = np.stack([columns[channel] for channel in CHANNELS], 1, dtype=np.float32)
        finite = np.isfinite(rgb)
        low, high = float(rgb.min(where=finite, initial=0)), float(rgb.max(where=finite, initial=0))
        top = colour_range or _colour_range(low, high, columns["red"].dtype)
        if colour_range and high > 1.2 * colour_range:
            raise Unreadable(f"has colours up to {high:g}, which is past the --colour-range of {colour_range:g}.")
        if top and finite.any():
            notes.append(f"colour from 0 to {top:g}")
            rgb /= top
            rgb.clip(0, 1, out=rgb, where=finite)
        else:
            rgb = None
            notes.append(f"values from {low:g} to {high:g} are no colours (see --colour-range)")
    if table.faces is not None and not 0 <= table.faces.min() <= table.faces.max() < len(xyz):
        raise Unreadable("has a face with a vertex that it does not hold.")
    return Scan(xyz, rgb, columns.get("label"), table.faces, table.class_names, tuple(notes))


def _colour_range(low: float, high: float, dtype: np.dtype) -> float | None:
    """Normals go below zero. Values that fill no usual range are not guessed at."""
    if low < -0.1 * high:
        return None
    if high <= 1.2 and dtype.kind == "f":
        return 1
    if high <= 300 and (high > 8 or dtype.kind != "f"):
        return 255
    return 65535 if 8192 <= high <= 65535 else None
