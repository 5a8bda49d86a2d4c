"""Printing scores and sizes."""

import json
from collections.abc import Mapping
from pathlib import Path

from mmengine.dist import master_only

from polypc_mmdet3d.deploy.model import Model
from polypc_mmdet3d.engine.score_loops import METRICS_FILE
from polypc_mmdet3d.errors import printable
from polypc_mmdet3d.models.sizes import Sizes


@master_only
def print_scores(title: str, scores: Mapping[str, float], work_dir: str) -> None:
    """Leave the scores of single classes to the file."""
    shown = {key: score for key, score in scores.items() if not key.partition("/")[2].startswith(("IoU_", "AP_"))}
    width, stored = max(map(len, shown)), json.loads(Path(work_dir, METRICS_FILE).read_text())
    print(f"\n{title}")
    for key, score in shown.items():
        variant = stored.get(f"{key.partition('/')[0]}/variant")
        print(f"  {key:<{width}}  {score:.3f}" + (f"  on {printable(variant)}" if variant else ""))
    print(f"All scores, and the architectures scored, are in {Path(work_dir, METRICS_FILE)}")


def print_sizes(model: Model, path: Path) -> None:
    """As the paper's Tables 4, 5 and 9 count. `own` is the share of a subnet's parameters that no other task uses."""
    sizes = Sizes(model.network)
    flops = {
        task: model.network.multiply_adds(task, each, model.kinds[task].num_points)
        for task, each in model.architectures.items()
    }
    subsets = [(task, {task: each}) for task, each in model.architectures.items()] + [
        ("stored once", model.architectures)
    ]
    rows: list[tuple[str, ...]] = [("", "shared", "private", "total", "own", "in backbone", "FLOPs")]
    for name, some in subsets:
        size, backbone = sizes.together(some), sizes.together(some, "backbone.")
        counts = (f"{count:,}" for count in (size.shared, size.private, size.total))
        rows.append(
            (
                name,
                *counts,
                f"{size.private / size.total:.0%}",
                f"{backbone.total:,}",
                f"{sum(map(flops.__getitem__, some)):,}",
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")
    print(f"Wrote {path}, {path.stat().st_size / 1e6:.1f} MB")
