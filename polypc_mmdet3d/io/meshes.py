"""OFF, OBJ and STL through trimesh, and drawing points from a mesh's surface."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from polypc_mmdet3d.io.arrays import Names
from polypc_mmdet3d.io.scan import AXES, CHANNELS, Table, Unreadable, check_size, check_whole
from polypc_mmdet3d.seeding import generator

MOST_MESH_BYTES = 300_000_000
_POINTS_A_SQUARE_METRE, _SURFACE_POINTS = 2500, (2**14, 2**21)


def read_mesh(path: Path, names: Names) -> Table:
    return load_mesh(path, 0)


def load_mesh(path: Path, least_faces: int) -> Table:
    """No other file is opened, so textures are not read."""
    import trimesh  # It takes a second, and most files are no meshes.

    if path.stat().st_size > MOST_MESH_BYTES:
        raise Unreadable(f"is a mesh of more than {MOST_MESH_BYTES // 10**6} MB, the limit. Save its points alone.")
    content, kind = path.read_bytes().removeprefix(b"\xef\xbb\xbf"), path.suffix[1:].lower()
    if kind == "off":
        _check_off(content)
    elif kind == "stl" and len(content) != 84 + 50 * int.from_bytes(content[80:84], "little"):
        if b"endsolid" not in content[-1000:].lower():
            raise Unreadable("is cut short, or is not an STL file.")
    elif kind == "obj":  # With these, trimesh would split the mesh and reorder its vertices.
        content = re.sub(rb"(?m)^(?:usemtl|mtllib|vt|vn|o|g)\b.*|/\S*", b"", content)
    loaded: Any = trimesh.load(
        io.BytesIO(content), kind, process=False, maintain_order=True, skip_materials=True, fix_texture=False
    )
    if isinstance(loaded, trimesh.Scene):
        check_size(len(loaded.geometry))
        loaded = loaded.to_mesh()
    columns = dict(zip(AXES, np.asarray(loaded.vertices).T, strict=True))
    if loaded.visual.kind == "vertex" and len(loaded.visual.vertex_colors) == len(loaded.vertices):
        columns |= dict(zip(CHANNELS, np.asarray(loaded.visual.vertex_colors).T, strict=False))
    faces = np.asarray(getattr(loaded, "faces", [])).reshape(-1, 3)
    check_whole(len(faces), least_faces, "faces")
    return Table(columns, faces=faces if len(faces) else None)


def sample_surface(points: np.ndarray, faces: np.ndarray, count: int | None = None) -> np.ndarray | None:
    """Draw points by area, interpolating every column of `points`, whose first three are xyz. None if it has no area.

    Without a `count`, a room in metres gets a point every 2 cm.
    """
    first, second, third = (points[corner, :3] for corner in faces.T)
    reached = np.nan_to_num(np.linalg.norm(np.cross(second - first, third - first), axis=1) / 2).cumsum()
    if not reached[-1] > 0:
        return None
    # A power of two, so that rounding in a far-off frame does not change it.
    count = count or 2 ** round(np.log2(np.clip(reached[-1] * _POINTS_A_SQUARE_METRE, *_SURFACE_POINTS)))
    random = generator("surface")
    corners, along = (
        faces[np.searchsorted(reached, random.random(count) * reached[-1], "right")],
        random.random((2, count, 1)),
    )
    along, first = np.where(along.sum(0) > 1, 1 - along, along), points[corners[:, 0]]
    return first + along[0] * (points[corners[:, 1]] - first) + along[1] * (points[corners[:, 2]] - first)


def _check_off(content: bytes) -> None:
    """Some of ModelNet's files have their counts glued to `OFF`."""
    bare = re.sub(rb"#.*", b"", content)
    if not (header := re.match(rb"\s*C?OFF\s*(\d+)\s+(\d+)", bare)):
        raise Unreadable("is not an OFF file: it does not start with 'OFF' and its counts.")
    check_size(int(header[1]))
    lines = sum(1 for line in bare[header.end() :].splitlines()[1:] if line.strip())
    check_whole(lines, int(header[1]) + int(header[2]), "vertices and faces")
