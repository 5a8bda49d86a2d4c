"""Tables whose columns have no names: arrays, .npy and mmdet3d's .bin."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from polypc_mmdet3d.io.scan import AXES, CHANNELS, Table, Unreadable, by_meaning, check_size

Names = Sequence[str] | None
_WIDTHS, _INDOOR_WIDTH = range(3, 10), 6
_SAMPLE, _BINS = 2**16, 8


def from_array(rows: np.ndarray, names: Names) -> Table:
    if rows.dtype.names and rows.ndim == 1:
        return Table(by_meaning(rows.dtype.names, [rows[name] for name in rows.dtype.names]))
    if rows.ndim != 2 or rows.shape[1] < 3 or rows.dtype.kind not in "fiu":
        raise Unreadable(f"holds {rows.dtype} of the shape {rows.shape}, not numbers of the shape (N, 3) or (N, 6).")
    check_size(len(rows))
    if names:
        if len(names) != rows.shape[1]:
            raise Unreadable(f"has {rows.shape[1]} columns, but --columns names {len(names)}.")
        return Table(by_meaning(names, list(rows.T)))
    if rows.shape[1] > 32:
        raise Unreadable(f"has the shape {rows.shape}. Store a point in each row, or name the columns with --columns.")
    columns, sample = dict(zip(AXES, rows.T, strict=False)), rows[:: len(rows) // _SAMPLE + 1]
    starts = [
        start for start in range(3, rows.shape[1] - 2) if rows.shape[1] == 6 or _is_colour(sample[:, start:][:, :3])
    ]
    if len(starts) == 1:
        note = f"colour in columns {starts[0] + 1} to {starts[0] + 3}"
        return Table(columns | dict(zip(CHANNELS, rows.T[starts[0] :], strict=False)), [note] * (rows.shape[1] > 6))
    return Table(columns, ["it is not clear which columns are colours (see --columns)"] * (rows.shape[1] > 6))


def read_npy(path: Path, names: Names) -> Table:
    return from_array(np.load(path, mmap_mode="r"), names)


def read_bin(path: Path, names: Names) -> Table:
    """Rows of float32 with no header."""
    size = path.stat().st_size
    head = np.fromfile(path, "<f4", _SAMPLE)
    sizes = abs(head[np.isfinite(head) & (head != 0)])
    if head.tobytes().decode("latin-1").translate({9: 32, 10: 32, 13: 32}).isprintable() and head.tobytes().isascii():
        raise Unreadable("is text, not rows of float32. Rename it to .txt.")
    if np.count_nonzero((sizes < 1e-20) | (sizes > 1e9)) > 0.02 * len(head):
        raise Unreadable("does not hold float32 coordinates, as mmdet3d's .bin files do.")
    width = len(names) if names else _row_width(head, size // 4)
    if size % (4 * width):
        raise Unreadable(f"is cut short, or its rows are not {width} float32 numbers. Name them with --columns.")
    table = from_array(np.memmap(path, "<f4", "r").reshape(-1, width), names)
    return table._replace(notes=[f"{width} numbers a point", *table.notes])


def _row_width(values: np.ndarray, total: int) -> int:
    """Columns differ in their values, so the width is the period that best predicts a value's quantile (by BIC)."""
    values = np.nan_to_num(values)
    bins = np.searchsorted(np.quantile(values, np.arange(1, _BINS) / _BINS), values)

    def fit(width: int) -> float:
        counts = np.bincount(np.arange(len(bins)) % width * _BINS + bins, minlength=width * _BINS).reshape(width, -1)
        likelihood = (counts * np.log(np.maximum(counts, 1) / np.maximum(counts.sum(1, keepdims=True), 1))).sum()
        return likelihood - width * _BINS * np.log(len(bins)) / 2

    best = max([1, *_WIDTHS], key=fit)
    return best if best > 1 else 3 if total == 3 else _INDOOR_WIDTH


def _is_colour(values: np.ndarray) -> bool:
    """An intensity, alpha or label beside two channels differs from them in its range or its steps."""
    values = values[np.isfinite(values).all(1)]
    if not len(values) or values.min() < 0:
        return False
    alike = [(values == values.round()).all(0), np.ptp(values, axis=0) > 0]
    return 2 * values.max(0).min() > values.max() and all(len(set(each)) == 1 for each in alike)
