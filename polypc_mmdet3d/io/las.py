"""LAS and LAZ, read and written a chunk at a time."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path

import laspy
import numpy as np

from polypc_mmdet3d.io.arrays import Names
from polypc_mmdet3d.io.scan import AXES, CHANNELS, Table, Unreadable, check_size, check_whole, meaning

_POINTS_AT_ONCE = 2**20
_LEAST_HEADER, _VLR_HEADER = 227, 54
_DECODER = laspy.LazBackend.Lazrs
"""The parallel one aborts the process on a damaged chunk size, and hangs in a forked one."""
NEVER_CLASSIFIED = "never classified"
_STANDARD_CLASSES = {
    **dict(enumerate([NEVER_CLASSIFIED, "unclassified", "ground", "low vegetation", "medium vegetation"])),
    **{5: "high vegetation", 6: "building", 7: "low noise", 9: "water", 10: "rail", 11: "road surface"},
    **{13: "wire guard", 14: "wire conductor", 15: "transmission tower", 17: "bridge deck", 18: "high noise"},
}


def read_las(path: Path, names: Names) -> Table:
    """The labels are an extra dimension named as a label is, or else the classification."""
    with path.open("rb") as file:
        start = file.read(_LEAST_HEADER)
    if not start.startswith(b"LASF"):
        raise Unreadable("is not a LAS file: it does not start with 'LASF'.")
    offset, records = (int.from_bytes(start[place : place + 4], "little") for place in (96, 100))
    check_whole(path.stat().st_size, max(_LEAST_HEADER, offset, records * _VLR_HEADER), "bytes")
    with laspy.open(path, read_evlrs=False, laz_backend=_DECODER) as reader:
        header, layout = reader.header, reader.header.point_format
        check_size(header.point_count)
        if header.are_points_compressed:
            _check_chunk_table(path, offset)
        else:
            check_whole((path.stat().st_size - offset) // layout.size, header.point_count)
        label = next((name for name in layout.extra_dimension_names if meaning(name) == "label"), "classification")
        wanted = {name: name for name in (*AXES, *CHANNELS) if name in AXES or name in layout.dimension_names}
        chunks = [
            {key: np.array(chunk[name]) for key, name in (wanted | {"label": label}).items()}
            for chunk in reader.chunk_iterator(_POINTS_AT_ONCE)
        ]
    columns = {key: np.concatenate([chunk.pop(key) for chunk in chunks]) for key in list(chunks[0])}
    check_whole(len(columns["x"]), header.point_count)
    if not any(columns[name].any() for name in CHANNELS if name in columns):  # Its point format merely has room for it.
        columns = {key: values for key, values in columns.items() if key not in CHANNELS}
    return Table(columns, class_names=_STANDARD_CLASSES if label == "classification" else {})


def _check_chunk_table(path: Path, points_at: int) -> None:
    """The decoder reserves memory for as many chunks as the table claims, and aborts if it cannot."""
    size = path.stat().st_size
    with path.open("rb") as file:

        def number(place: int, length: int) -> int:
            file.seek(place)
            return int.from_bytes(file.read(length), "little")

        table = number(points_at, 8)
        table = number(size - 8, 8) if table == 2**64 - 1 else table
        if table > size - 8 or number(table + 4, 4) > size // 16:
            raise Unreadable("is cut short or damaged: its table of chunks does not fit it.")


def write_las(path: Path, source: Path, fields: Mapping[str, np.ndarray]) -> None:
    """Copy `source`, with all its records and dimensions, and add `fields` as extra dimensions."""
    with laspy.open(source, laz_backend=_DECODER) as reader:
        header = deepcopy(reader.header)
        header.remove_extra_dims([name for name in header.point_format.extra_dimension_names if name in fields])
        header.add_extra_dims([laspy.ExtraBytesParams(name, np.int16, "Poly-PC's label") for name in fields])
        with laspy.open(path, "w", header=header) as writer:
            for number, chunk in enumerate(reader.chunk_iterator(_POINTS_AT_ONCE)):
                points = laspy.ScaleAwarePointRecord.zeros(len(chunk), header=header)
                for name in points.array.dtype.names:
                    values = fields[name][number * _POINTS_AT_ONCE :] if name in fields else chunk.array[name]
                    points.array[name] = values[: len(chunk)]
                writer.write_points(points)
            if reader.evlrs:
                writer.write_evlrs(reader.evlrs)
