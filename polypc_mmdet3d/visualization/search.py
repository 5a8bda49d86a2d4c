"""A search's candidates, and the subnets that it chose (the supplement's Figures 2 and 3)."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.ticker import MaxNLocator

from polypc_mmdet3d.visualization.figures import panels, save

SEARCH_FOLDER, SUBNETS_FILE = "search", "subnets.json"
Row = Mapping[str, Any]


def draw_fronts(rows: Sequence[Row], path: Path) -> Path:
    """`rows` are those of candidates.csv."""
    tasks = list({row["task"]: None for row in rows})
    figure, axes = panels(1, len(tasks), 4.6, 3.8)
    for task, panel in zip(tasks, axes, strict=True):
        own = sorted((row for row in rows if row["task"] == task), key=lambda row: row["params"])
        dots = panel.scatter(*_points(own), c=[row["generation"] + 1 for row in own], s=12, cmap="viridis", alpha=0.7)
        panel.step(*_points(own, "on_front"), where="post", color="tab:red", label="Pareto front")
        panel.scatter(
            *_points(own, "chosen"), marker="*", s=220, color="tab:red", edgecolor="black", label="chosen", zorder=3
        )
        panel.set(title=task, xlabel="parameters (millions)", ylabel=f"held-out {own[0]['metric']}")
    figure.colorbar(dots, ax=axes, label="generation", ticks=MaxNLocator(integer=True))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return save(figure, path)


def draw_subnets(subnets: Mapping[str, Sequence[Row]], path: Path) -> Path:
    """Each level is a bar, split by where its parameters are stored, with its settings beneath."""
    figure, axes = panels(len(subnets), 1, 10, 2.7)
    for (task, levels), panel in zip(subnets.items(), axes, strict=True):
        places, bottom = range(len(levels)), [0.0] * len(levels)
        for part, colour in ("shared", "tab:blue"), ("private", "tab:orange"):
            shares = [100 * level[part] / (level["shared"] + level["private"]) for level in levels]
            bars = panel.bar(places, shares, 0.7, bottom, color=colour, alpha=0.6, label=part)
            counts = [f"{level[part]:,}" if level[part] else "" for level in levels]
            panel.bar_label(bars, counts, label_type="center", fontsize=9)
            bottom = shares
        panel.set_xticks(places, list(map(_caption, places, levels)), fontsize=8.5)
        panel.set_title(task, loc="left", fontweight="bold")
        panel.set(ylabel="parameters (%)", ylim=(0, 104))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)
    return save(figure, path)


def _points(rows: Sequence[Row], flag: str | None = None) -> tuple[list[float], list[float]]:
    rows = [row for row in rows if flag is None or row[flag]]
    return [row["params"] / 1e6 for row in rows], [row["score"] for row in rows]


def _caption(place: int, level: Row) -> str:
    if not place:
        return f"stem: {level['width']} wide"
    blocks = "no blocks" if not level["depth"] else "depth {depth}: ×{reduction}, ×{expansion}".format_map(level)
    balls = "{centres} balls of {neighbours}, r {radius}".format_map(level)
    return f"stage {place}: {level['width']} wide\n{balls}\n{blocks}"
