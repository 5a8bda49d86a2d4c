"""mAP on as many scenes as SUN RGB-D's test set, with made-up detections of the usual number."""

from pathlib import Path

import numpy as np
import torch
from mmdet3d.evaluation import indoor_eval
from mmdet3d.structures import Box3DMode, DepthInstance3DBoxes

from benchmarks.measure import Report, timed
from polypc_mmdet3d.datasets.sunrgbd import CLASSES, SUNRGBDDetection
from polypc_mmdet3d.evaluation.boxes import DetectionMetric
from polypc_mmdet3d.structures import Detections, Sample
from polypc_mmdet3d.upstream.runner import quiet

SCENES = 5050


def run(report: Report, data: Path, repeats: int) -> None:
    with quiet():
        samples, predictions = _scenes(data)
    metric, scores = DetectionMetric("det"), {}
    metric.dataset_meta = {"classes": CLASSES}

    def ours() -> None:
        metric.process(list(enumerate(samples)), predictions)
        scores["mAP_0.25"] = metric.evaluate(SCENES)["det/mAP_0.25"]

    truth = [dict(gt_bboxes_3d=DepthInstance3DBoxes(each.boxes), gt_labels_3d=each.labels.numpy()) for each in samples]
    found = [dict(bboxes_3d=DepthInstance3DBoxes(b), scores_3d=s, labels_3d=named) for b, s, named in predictions]

    def stock() -> None:
        scores["mAP_0.25"] = indoor_eval(truth, found, [0.25, 0.5], CLASSES, "silent", Box3DMode.DEPTH)["mAP_0.25"]

    report.add(f"mAP, {SCENES} scenes", "Poly-PC", timed(ours, repeats // 2 + 1) | scores)
    report.add(f"mAP, {SCENES} scenes", "indoor_eval", timed(stock, 1, warm_up=0) | scores)


def _scenes(data: Path) -> tuple[list[Sample], list[Detections]]:
    """Real scenes' boxes under random labels. Twelve boxes are found near them, each scored for every class."""
    real = [cloud.boxes for cloud in SUNRGBDDetection(str(data / "sunrgbd"), "test").clouds if len(cloud.boxes)]
    random, samples, predictions = np.random.default_rng(0), [], []
    for scene in range(SCENES):
        boxes = real[scene % len(real)]
        labels = torch.tensor(random.integers(len(CLASSES), size=len(boxes)))
        samples.append(Sample(torch.zeros(0, 3), labels, torch.tensor(boxes)))
        near = boxes[random.integers(len(boxes), size=12)] + random.uniform(-1, 1, (12, 7)) * [
            0.6,
            0.6,
            0.2,
            0.2,
            0.2,
            0.2,
            0.4,
        ]
        labels = torch.arange(len(CLASSES)).repeat_interleave(12)
        predictions.append(
            Detections(
                torch.tensor(near).float().repeat(len(CLASSES), 1), torch.tensor(random.random(len(labels))), labels
            )
        )
    return samples, predictions
