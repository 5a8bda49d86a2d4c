"""The Point Cloud Library's PCD."""

import io
from pathlib import Path

import numpy as np
from pypcd4 import Encoding, MetaData, PointCloud

from polypc_mmdet3d.io.arrays import Names, from_array
from polypc_mmdet3d.io.scan import CHANNELS, Table, Unreadable, check_size, check_whole
from polypc_mmdet3d.io.text import read_records

_HEADER_LINES, _MOST_FIELDS, _BEST_COMPRESSION = 200, 4096, 100


def read_pcd(path: Path, names: Names) -> Table:
    with path.open("rb") as file:
        lines = [""]
        while not lines[-1].upper().startswith("DATA") and len(lines) < _HEADER_LINES:
            lines.append(file.readline(2**14).decode("utf-8-sig", "replace").strip())
        if not lines[-1].upper().startswith("DATA"):
            raise Unreadable("is not a PCD file, or is cut short: its header has no DATA line.")
        fields = next((line.split()[1:] for line in lines if line.upper().startswith("FIELDS")), [])
        header = MetaData.parse_header(["COUNT" + " 1" * len(fields), *lines])  # The format lets COUNT be left out.
        check_size(header.points)
        if sum(header.count) > _MOST_FIELDS:
            raise Unreadable(f"claims {sum(header.count):,} numbers for each point.")
        dtype, left = header.build_dtype(), path.stat().st_size - file.tell()
        if header.data == Encoding.ASCII:
            check_whole(min(header.points, (left + 1) // (2 * sum(header.count))), header.points)
            wide = [(name, "f8" if name in ("x", "y", "z") else dtype[name]) for name in dtype.names or ()]
            with io.TextIOWrapper(file, "latin-1") as text:
                records = read_records(text, np.dtype(wide), header.points)
        elif header.data == Encoding.BINARY:
            check_whole(left // dtype.itemsize, header.points)
            records = np.fromfile(file, dtype, header.points)
        else:
            check_whole(left * _BEST_COMPRESSION // dtype.itemsize, header.points)
            records = PointCloud.from_path(path).pc_data
    columns = dict(from_array(records, None).columns)
    if (packed := columns.get("rgb", columns.get("rgba"))) is not None:
        blue_first = np.ascontiguousarray(packed).view(np.uint8).reshape(len(packed), -1)
        columns |= dict(zip(CHANNELS, blue_first.T[2::-1], strict=True))
    return Table(columns)
