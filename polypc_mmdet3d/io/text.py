"""XYZ, PTS, TXT and CSV, as people and spreadsheets save them."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from polypc_mmdet3d.io.arrays import Names, from_array
from polypc_mmdet3d.io.scan import AXES, MOST_POINTS, Table, Unreadable, check_size, check_whole, meaning

_SEPARATORS = (";", "|", ",", None, "\t")
_COMMENT = re.compile(r"[\s\"]*(#|//|%)")
_SPREADSHEET_ERROR = re.compile(r"#(VALUE!|DIV/0!|NUM!|REF!|NULL!|NAME\?|N/A)")
_GROUPED = {False: r"[-+]?\d{1,3}([,' \xa0\u202f]\d{3})+\.\d+", True: r"[-+]?\d{1,3}([.' \xa0\u202f]\d{3})+,\d+"}
"""Numbers whose digits are in groups of three, by whether they have a decimal comma."""
_HEAD_LINES, _LINES_AT_ONCE, _LONGEST_LINE, _LEAST_LINE = 300, 2**15, 2**14, len("0 0 0\n")
_PTS_COLUMNS = ("x", "y", "z", "intensity", "red", "green", "blue")


class _Layout(NamedTuple):
    separator: str | None
    width: int
    """Cells in a row, less any empty ones at its end."""
    numeric: tuple[int, ...]
    decimal_comma: bool = False


def read_text(path: Path, names: Names) -> Table:
    rows, header = read_rows(path)
    if not names and header:
        names = header
    elif not names and path.suffix.lower() == ".pts" and rows.shape[1] == len(_PTS_COLUMNS):
        names = _PTS_COLUMNS
    elif not names and len(rows) > 3 and rows.shape[1] > 3 and (np.diff(rows[:, 0]) == 1).all():
        raise Unreadable("seems to start each row with its number. Name the columns, as in --columns id,x,y,z.")
    return from_array(rows, names)


def read_rows(path: Path, drop: Callable[[int], None] | None = None) -> tuple[np.ndarray, list[str]]:
    """Return the columns of numbers, and their names if it has a header.

    A line that is no row is an error, unless `drop` is given to take its number.
    """
    _check_line_count(path)
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = _lines(file)
        head = _take(lines, _HEAD_LINES)
        layout = _find_layout(head)
        start = next(number for number, line in enumerate(head) if _starts_the_rows(line, layout))
        header, counts, parts = _find_header(head[:start], layout), _counts(head[:start], layout), []
        lines = chain(head[start:], lines)
        while some := _take(lines, _LINES_AT_ONCE):
            rows = _plain_rows(some, layout)
            if rows is None:
                counts += _counts(some, layout) if counts else []  # A PTS file of several scans counts each.
                rows = _careful_rows(some, start + 1, layout, header, bool(counts), drop)
            parts.append(rows)
            start += len(some)
    rows = np.concatenate(parts)
    check_whole(len(rows), sum(counts))
    return rows, header


def _check_line_count(path: Path) -> None:
    if path.stat().st_size > _LEAST_LINE * MOST_POINTS:
        with path.open("rb") as file:
            lines = -_HEAD_LINES
            for block in iter(partial(file.read, 2**22), b""):
                lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
                check_size(max(lines, 1))


def _lines(file: TextIO) -> Iterator[str]:
    first = file.readline(_LONGEST_LINE)
    if first.count("\0") > 1 or len(first) == _LONGEST_LINE:
        raise Unreadable("is not UTF-8 text with a point on each line. Save it as that, or give it its true suffix.")
    return chain([first], file)


def _take(lines: Iterator[str], count: int) -> list[str]:
    """A spreadsheet's `#VALUE!` is a missing value. Taken for a comment, it would lose its row."""
    some = list(islice(lines, count))
    if "#" in (text := "".join(some)) or "\N{MINUS SIGN}" in text:
        return [_SPREADSHEET_ERROR.sub("nan", line).replace("\N{MINUS SIGN}", "-") for line in some]
    return some


def _cells(line: str, separator: str | None) -> list[str]:
    line = line.partition("#")[0]
    quoted = separator and '"' in line
    cells = (
        next(csv.reader([line], delimiter=str(separator), skipinitialspace=True)) if quoted else line.split(separator)
    )
    cells = [cell.strip(" \t\n\"'\xa0") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _number(cell: str, decimal_comma: bool) -> float | None:
    with suppress(ValueError):
        if not (decimal_comma and "." in cell):
            return (
                np.nan
                if cell.upper() in ("", "NA", "N/A")
                else float(cell.replace(",", ".") if decimal_comma else cell)
            )
    if re.fullmatch(_GROUPED[decimal_comma], cell):
        return float(re.sub(r"[^-\d,]" if decimal_comma else r"[^-\d.]", "", cell).replace(",", "."))
    return None


def _find_layout(head: list[str]) -> _Layout:
    """The commonest way in which a line splits into three numbers or more, and of those the fullest."""
    found, unclear = Counter[_Layout](), dict[_Layout, str]()
    for line in [line for line in head if not _COMMENT.match(line) and re.search(r"\d|nan", line, re.I)][:40]:
        grouped = any(re.fullmatch("|".join(_GROUPED.values()), cell) for cell in _cells(line, "\t"))
        for separator in ["\t"] if grouped else _SEPARATORS:
            cells = _cells(line, separator)
            comma = any(re.fullmatch(rf"[-+]?\d*,\d+([eE][-+]?\d+)?|{_GROUPED[True]}", cell) for cell in cells)
            numeric = tuple(place for place, cell in enumerate(cells) if cell and _number(cell, comma) is not None)
            if len(numeric) >= 3:
                found[layout := _Layout(separator, len(cells), numeric, comma)] += 1
                unread = (cell for place, cell in enumerate(cells) if place not in numeric)
                unclear[layout] = next((cell for cell in unread if re.fullmatch(r"[-+(]?\d[\d.,\s']*[-)]?", cell)), "")
                break
    if not found:
        raise Unreadable("has no line of three numbers or more, such as 'x y z', near its start.")
    layout = max(found, key=lambda each: (found[each], len(each.numeric)))
    if unclear[layout]:  # Taking its column for text would shift the others.
        raise Unreadable(f"has the number {unclear[layout]!r}, which is unclear. Save plain numbers, as in -1234.5.")
    return layout._replace(decimal_comma=any(each.decimal_comma for each in found if each[:3] == layout[:3]))


def _starts_the_rows(line: str, layout: _Layout) -> bool:
    """Even if it is damaged. Passing over a row as if it were a title would shift every label."""
    cells = [] if _COMMENT.match(line) else _cells(line, layout.separator)
    if layout.separator == "," and cells == list(map(str, range(max(3, layout.width)))):  # As pandas names columns.
        return False
    numbers = sum(bool(cell) and any(_number(cell, comma) is not None for comma in (False, True)) for cell in cells)
    return numbers >= 3 or numbers > max(1, len(cells) / 2)


def _find_header(lines: list[str], layout: _Layout) -> list[str]:
    for line in reversed(lines):
        line = re.sub(r"\s*[(\[].*?[)\]]|^[\s#/%]*(\w+:)?(?=\s*\w)", "", line.strip(" \n"))
        for cells in (_cells(line, separator) for separator in (layout.separator, *_SEPARATORS)):
            if len(cells) >= layout.width and {*AXES} <= {*map(meaning, cells)}:
                if len(cells) > layout.width or not {*AXES} <= {meaning(cells[place]) for place in layout.numeric}:
                    raise Unreadable(f"has the header {line.strip()[:80]!r}, which its first rows do not fit.")
                return [cells[place] for place in layout.numeric]
    return []


def _counts(lines: list[str], layout: _Layout) -> list[int]:
    alone = (cells[0] for line in lines if len(cells := _cells(line, layout.separator)) == 1)
    return [int(cell) for cell in alone if cell.isdecimal()]


def _plain_rows(lines: list[str], layout: _Layout) -> np.ndarray | None:
    """numpy reads lines that are all rows several times faster than Python."""
    if layout.decimal_comma and layout.separator == ",":
        return None
    if layout.decimal_comma:
        lines = "".join(lines).translate({ord(","): ".", ord("."): "?"}).split("\n")
    only_numbers = len(layout.numeric) == layout.width
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        columns: Any = None if only_numbers else layout.numeric
        rows = np.loadtxt(lines, delimiter=layout.separator, usecols=columns, quotechar='"', ndmin=2)
        return rows if rows.shape[1] == len(layout.numeric) else None
    return None


def _careful_rows(
    lines: list[str], first: int, layout: _Layout, header: list[str], counted: bool, drop: Callable[[int], None] | None
) -> np.ndarray:
    rows = []
    for number, line in enumerate(lines, first):
        cells = _cells(line, layout.separator)
        if not cells or _COMMENT.match(line) or (header and {*header} <= {*cells}) or line.strip() == "\x1a":
            continue
        if counted and len(cells) == 1 and cells[0].isdecimal():
            continue
        if layout.separator:  # Empty cells at the end are missing values, if the separators are there.
            cells += [""] * (min(layout.width, line.count(layout.separator) + 1) - len(cells))
        fits = len(cells) == layout.width or (len(cells) > layout.numeric[-1] < layout.width - 1)
        row = [_number(cells[place], layout.decimal_comma) for place in layout.numeric] if fits else [None]
        if None not in row:
            rows.append(row)
        elif drop:
            drop(number)
        else:
            raise Unreadable(
                f"is damaged or cut short at line {number}, {line.strip()[:60]!r}: "
                f"the other lines have {len(layout.numeric)} numbers."
            )
    return np.array(rows, np.float64).reshape(-1, len(layout.numeric))


def read_records(file: TextIO, dtype: np.dtype, count: int) -> np.ndarray:
    """Read the rows of an ASCII PLY or PCD file, whose header gives their fields."""
    with warnings.catch_warnings(action="ignore"):
        records = np.loadtxt(file, dtype, max_rows=count, ndmin=1)
    check_whole(len(records), count)
    return records
