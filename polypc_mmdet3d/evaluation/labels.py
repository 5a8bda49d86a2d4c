"""Accuracy and IoU of labels."""

from collections.abc import Sequence

import numpy as np
from mmdet3d.registry import METRICS
from torch import Tensor

from polypc_mmdet3d.evaluation.base import TaskMetric
from polypc_mmdet3d.structures import NO_LABEL, Sample


@METRICS.register_module()
class ClassificationMetric(TaskMetric):
    """Overall accuracy `OA`, and `mAcc`, the mean accuracy of the classes that occur."""

    primary = "OA"

    def summarise(self, sample: Sample, prediction: Tensor) -> np.ndarray:
        """Count, for each class, the labels that are right, true and predicted."""
        scored = sample.labels != NO_LABEL
        true, predicted = sample.labels[scored].numpy(), prediction[scored].numpy()
        return np.stack(
            [np.bincount(x, minlength=len(self.classes)) for x in (true[true == predicted], true, predicted)]
        )

    def compute_metrics(self, results: Sequence[np.ndarray]) -> dict[str, float]:
        right, true, _ = np.sum(results, axis=0)
        return {"OA": right.sum() / max(1, true.sum()), "mAcc": _mean_ratio(right, true)}


@METRICS.register_module()
class SegmentationMetric(ClassificationMetric):
    """Adds each class's IoU and their mean, `mIoU`. As in mmdet3d, a class counts if it is ever true or predicted.

    One point wrongly given an absent class therefore costs a whole class's share. `mIoU_present` leaves those out.
    """

    primary, steadier = "mIoU", "mIoU_present"

    def compute_metrics(self, results: Sequence[np.ndarray]) -> dict[str, float]:
        right, true, predicted = np.sum(results, axis=0)
        union = true + predicted - right
        each = {f"IoU_{name}": right[label] / union[label] for label, name in enumerate(self.classes) if union[label]}
        means = {"mIoU": _mean_ratio(right, union), "mIoU_present": _mean_ratio(right, union * (true > 0))}
        return {**means, **super().compute_metrics(results), **each}


def _mean_ratio(part: np.ndarray, whole: np.ndarray) -> float:
    return (part / np.maximum(whole, 1)).sum() / max(1, np.count_nonzero(whole))
