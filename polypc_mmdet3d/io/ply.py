"""PLY. Vertices are read here, since trimesh takes a cut ASCII file for a whole one and needs 20 times its size."""

import io
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from polypc_mmdet3d.io.arrays import Names, from_array
from polypc_mmdet3d.io.meshes import load_mesh
from polypc_mmdet3d.io.scan import AXES, CHANNELS, Scan, Table, Unreadable, check_size, check_whole
from polypc_mmdet3d.io.text import read_records

_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
_TYPES |= {"double": "f8", "float32": "f4", "float64": "f8"}
_TYPES |= {f"{sign}int{8 * size}": f"{sign or 'i'}{size}" for sign in ("", "u") for size in (1, 2, 4, 8)}
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_LONGEST_HEADER, _POINTS_AT_ONCE = 2**20, 2**20
Element = tuple[int, list[list[str]]]


def read_ply(path: Path, names: Names) -> Table:
    with path.open("rb") as file:
        encoding, elements, class_names = _read_header(file)
        if "vertex" not in elements:
            raise Unreadable("has no 'vertex' element.")
        count, properties = elements["vertex"]
        check_size(count)
        if next(name for name, (size, _) in elements.items() if size) != "vertex" or any(
            "list" in p for p in properties
        ):
            raise Unreadable("stores another element before its vertices, or lists in them, which is not supported.")
        dtype = np.dtype([(name, _ORDERS[encoding] + _TYPES[kind]) for kind, name in properties])
        left = path.stat().st_size - file.tell()
        if encoding == "ascii":
            check_whole(min(count, (left + 1) // (2 * len(properties))), count)
            # Text keeps the digits that a float32 would lose, and may give a whole number as 255.0.
            wide = np.dtype([(name, "f8") for _, name in properties])
            with io.TextIOWrapper(file, "latin-1") as text:
                records = read_records(text, wide, count)
            records = records.astype(
                [(name, "f8" if dtype[name].kind == "f" else dtype[name]) for _, name in properties]
            )
        else:
            check_whole(left // dtype.itemsize, count)
            records = np.fromfile(file, dtype, count)
    faces = load_mesh(path, elements["face"][0]).faces if elements.get("face", [0])[0] else None
    return from_array(records, None)._replace(faces=faces, class_names=class_names)


def write_ply(path: Path, scan: Scan, fields: Mapping[str, np.ndarray], classes: Mapping[str, Sequence[str]]) -> None:
    """Write the scan with integer `fields`, and the `classes` of each in comments."""
    columns = [("double", axis, scan.xyz[:, place]) for place, axis in enumerate(AXES)]
    if scan.rgb is not None:
        columns += [("uchar", name, scan.rgb[:, place]) for place, name in enumerate(CHANNELS)]
    columns += [("int", name, labels) for name, labels in fields.items()]
    header = ["ply", "format binary_little_endian 1.0"]
    for name, names in classes.items():
        header += [f"comment {name} {label} {json.dumps(each)}" for label, each in enumerate(names)]
    header += [f"element vertex {len(scan.xyz)}", *(f"property {kind} {name}" for kind, name, _ in columns)]
    if scan.faces is not None:
        header += [f"element face {len(scan.faces)}", "property list uchar int vertex_indices"]
    dtype = np.dtype([(name, "<" + _TYPES[kind]) for kind, name, _ in columns])
    with path.open("wb") as file:
        file.write("\n".join([*header, "end_header\n"]).encode())
        for start in range(0, len(scan.xyz), _POINTS_AT_ONCE):
            records = np.empty(min(_POINTS_AT_ONCE, len(scan.xyz) - start), dtype)
            for kind, name, values in columns:
                part = values[start : start + _POINTS_AT_ONCE]
                records[name] = np.nan_to_num(part * 255, posinf=0, neginf=0).round() if kind == "uchar" else part
            file.write(records.data)
        if scan.faces is not None:
            file.write(np.rec.fromarrays([np.full(len(scan.faces), 3), scan.faces], dtype="u1, (3,)<i4").data)


def _read_header(file: BinaryIO) -> tuple[str, dict[str, Element], dict[int, str]]:
    head = file.read(_LONGEST_HEADER)
    if not head.removeprefix(b"\xef\xbb\xbf").lstrip().lower().startswith(b"ply"):
        raise Unreadable("is not a PLY file: it does not start with 'ply'.")
    if not (end := re.search(rb"(?m)^end_header[ \t]*\r?\n", head)):
        raise Unreadable("is cut short: its header has no end.")
    file.seek(end.end())
    encoding, elements, class_names, properties = "", dict[str, Element](), {}, list[list[str]]()
    for line in head[: end.start()].decode(errors="replace").splitlines():
        match line.split():
            case ["format", encoding, *_]:
                pass
            case ["element", name, count]:
                elements[name] = (int(count), properties := [])
            case ["property", *words]:
                properties.append(words)
            case ["comment", "label", label, *_] if label.isdecimal() and line.rstrip().endswith('"'):
                class_names[int(label)] = json.loads(line[line.index('"') :])
    return encoding, elements, class_names
