"""Losses (the paper's Figure 3) and priorities (the supplement's Figure 1), from a work directory's logs."""

import json
from contextlib import suppress
from pathlib import Path

from polypc_mmdet3d.visualization.figures import panels, save

Log = dict[int, dict[str, float]]


def read_log(work_dir: Path) -> Log:
    """Return each logged step's figures. Where a resumed run repeats a step, the later counts."""
    log = {}
    for path in sorted(work_dir.glob("*/vis_data/scalars.json")):
        for line in path.read_text().splitlines():
            with suppress(json.JSONDecodeError):  # A killed run can leave half a line.
                figures = json.loads(line)
                if any(key.endswith("/loss") for key in figures):
                    log[figures["step"]] = figures
    return dict(sorted(log.items()))


def draw_losses(log: Log, path: Path) -> Path:
    figure, (raw, weighted) = panels(1, 2, 5.2, 3.8, sharey=True)
    for task, steps in _steps_by_task(log).items():
        raw.plot(steps, [log[step][f"{task}/loss"] for step in steps], ".-", markersize=3, label=task)
        weighted.plot(
            steps, [log[step][f"{task}/loss"] * log[step][f"{task}/weight"] for step in steps], ".-", markersize=3
        )
    raw.set(title="Raw losses", xlabel="step", ylabel="loss", yscale="log")
    weighted.set(title="Weighted losses", xlabel="step")
    figure.legend(loc="outside right upper", frameon=False)
    return save(figure, path)


def draw_priorities(log: Log, path: Path) -> Path:
    figure, (panel,) = panels(1, 1, 7, 3.8)
    for task, steps in _steps_by_task(log).items():
        panel.plot(steps, [log[step][f"{task}/priority"] for step in steps], ".-", markersize=3, label=task)
    panel.set(title="Task priorities", xlabel="step", ylabel="priority (equation 3)")
    figure.legend(loc="outside right upper", frameon=False)
    return save(figure, path)


def _steps_by_task(log: Log) -> dict[str, list[int]]:
    losses = {key: None for figures in log.values() for key in figures if key.endswith("/loss")}
    return {key.removesuffix("/loss"): [step for step, figures in log.items() if key in figures] for key in losses}
