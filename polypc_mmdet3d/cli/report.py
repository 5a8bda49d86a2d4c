"""Printing scores."""

from collections.abc import Mapping
from pathlib import Path

from mmengine.dist import master_only

from polypc_mmdet3d.engine.score_loops import METRICS_FILE


@master_only
def print_scores(title: str, scores: Mapping[str, float], work_dir: str) -> None:
    """Leave the scores of single classes to the file."""
    shown = {key: score for key, score in scores.items() if not key.partition("/")[2].startswith(("IoU_", "AP_"))}
    width = max(map(len, shown))
    print(f"\n{title}", *(f"  {key:<{width}}  {score:.3f}" for key, score in shown.items()), sep="\n")
    print(f"All scores, and the architectures scored, are in {Path(work_dir, METRICS_FILE)}")
