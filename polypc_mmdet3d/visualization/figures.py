"""Figures that need no display and touch none of matplotlib's global state."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from polypc_mmdet3d.files import atomic_path


def panels(rows: int, columns: int, width: float, height: float, **options: Any) -> tuple[Figure, list[Any]]:
    figure = Figure(figsize=(columns * width, rows * height), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def save(figure: Figure, path: Path) -> Path:
    with atomic_path(path) as partial:
        figure.savefig(partial, dpi=130)
    return path
