"""Mean average precision of 3D boxes, by the rules of mmdet3d's `indoor_eval`."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from mmdet3d.registry import METRICS
from torch import Tensor

from polypc_mmdet3d.evaluation.base import TaskMetric
from polypc_mmdet3d.ops.boxes import paired_iou_3d
from polypc_mmdet3d.structures import Detections, Sample

_PAIRS_AT_ONCE = 2**14


class _Scene(NamedTuple):
    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    true_boxes: np.ndarray
    true_labels: np.ndarray


@METRICS.register_module()
class DetectionMetric(TaskMetric):
    """`mAP_0.25` and so on for each IoU threshold, over the classes that have a true box, and each one's AP."""

    def __init__(self, prefix: str, thresholds: Sequence[float] = (0.25, 0.5)) -> None:
        super().__init__(prefix)
        self.thresholds, self.primary = thresholds, f"mAP_{thresholds[0]}"

    def summarise(self, sample: Sample, prediction: Detections) -> _Scene:
        return _Scene(*(values.numpy() for values in (*prediction, sample.boxes, sample.labels)))

    def compute_metrics(self, results: Sequence[_Scene]) -> dict[str, float]:
        joined = _Scene(*map(np.concatenate, zip(*results, strict=True)))
        best_iou, best_truth = _best_matches(results, joined)
        totals = np.bincount(joined.true_labels, minlength=len(self.classes))
        if not totals.any():
            warnings.warn(
                f"The scored scenes of '{self.prefix}' have no box, so its mAP of 0 means nothing.", stacklevel=1
            )
        by_score = np.argsort(-joined.scores, kind="stable")
        ranked = {label: by_score[joined.labels[by_score] == label] for label in np.flatnonzero(totals)}
        means: dict[str, float] = {}
        each: dict[str, float] = {}
        for threshold in self.thresholds:
            precisions = {
                f"AP_{threshold}_{self.classes[label]}": _average_precision(
                    np.where(best_iou[found] > threshold, best_truth[found], -1), totals[label]
                )
                for label, found in ranked.items()
            }
            means[f"mAP_{threshold}"] = sum(precisions.values()) / max(1, len(precisions))
            each |= precisions
        return means | each


def _best_matches(scenes: Sequence[_Scene], joined: _Scene) -> tuple[np.ndarray, np.ndarray]:
    """For each predicted box, the highest IoU with a true box of its scene and class, and which box that is."""
    starts = np.cumsum([(0, 0), *((len(scene.labels), len(scene.true_labels)) for scene in scenes)], axis=0)
    pairs = [np.argwhere(scene.labels[:, None] == scene.true_labels) for scene in scenes]
    found, true = np.concatenate([pair + start for pair, start in zip(pairs, starts, strict=False)]).T
    ious = _ious(torch.from_numpy(joined.boxes[found]), torch.from_numpy(joined.true_boxes[true]))
    order = np.lexsort([-ious, found])
    best = order[np.unique(found[order], return_index=True)[1]]
    best_iou, best_truth = np.zeros(len(joined.labels)), np.zeros(len(joined.labels), np.int64)
    best_iou[found[best]], best_truth[found[best]] = ious[best], true[best]
    return best_iou, best_truth


def _ious(a: Tensor, b: Tensor) -> np.ndarray:
    """Most pairs lie too far apart to touch, and are not clipped."""
    near = (a[:, :2] - b[:, :2]).norm(dim=1) < (a[:, 3:5].norm(dim=1) + b[:, 3:5].norm(dim=1)) / 2
    ious = a.new_zeros(len(a))
    for pairs in near.nonzero()[:, 0].split(_PAIRS_AT_ONCE):
        ious[pairs] = paired_iou_3d(a[pairs], b[pairs])
    return ious.numpy()


def _average_precision(matches: np.ndarray, total: int) -> float:
    """`matches` holds the true box of each prediction, best score first, or -1. Only a box's first match counts."""
    boxes, first = np.unique(matches, return_index=True)
    hits = np.sort(first[boxes >= 0])
    precision = np.arange(1, len(hits) + 1) / (hits + 1)
    return np.maximum.accumulate(precision[::-1]).sum() / total
