"""What thinning and tiling cost: `python -m benchmarks.scan_quality MODEL [DATA]`, for a model trained on S3DIS."""

import sys
from pathlib import Path

import numpy as np
import torch

import polypc_mmdet3d
from benchmarks.recipes import densified
from polypc_mmdet3d.datasets.s3dis import S3DISDetection, S3DISSegmentation
from polypc_mmdet3d.deploy.model import Model
from polypc_mmdet3d.evaluation.boxes import DetectionMetric
from polypc_mmdet3d.evaluation.labels import SegmentationMetric
from polypc_mmdet3d.structures import Detections, Sample


def thinning(model: Model, rooms: S3DISSegmentation) -> None:
    metric = SegmentationMetric("seg")
    metric.dataset_meta = rooms.metainfo
    for every_point in (False, True):
        summaries = []
        for index in range(len(rooms)):
            points, rows = densified(rooms[index].points, 10**6)
            labels = torch.from_numpy(model.predict(points, "seg", every_point=every_point).labels)
            summaries.append(metric.summarise(Sample(labels, torch.from_numpy(rooms[index].labels[rows])), labels))
        print(f"every_point={every_point}: mIoU_present {metric.compute_metrics(summaries)['mIoU_present']:.4f}")


def tiling(model: Model, rooms: S3DISDetection) -> None:
    metric, apart, start = DetectionMetric("det"), [], 0.0
    metric.dataset_meta = rooms.metainfo
    for room in map(rooms.__getitem__, range(len(rooms))):  # In a row, wall to wall.
        shift = np.array([start - room.points[:, 0].min(), 0, -room.origin[2], 0, 0, 0, 0])
        apart.append((room.points + shift[:6], room.labels, room.boxes + shift))
        start += np.ptp(room.points[:, 0]) + 0.1
    for name, scenes in {"room by room": apart, "as one scan": [map(np.concatenate, zip(*apart, strict=True))]}.items():
        summaries = []
        for points, labels, boxes in scenes:
            found = model.predict(points, "det")
            truth = Sample(torch.zeros(0), torch.tensor(labels), torch.tensor(boxes).float())
            detections = Detections(torch.tensor(found.boxes).float(), *map(torch.tensor, found[1:]))
            summaries.append(metric.summarise(truth, detections))
        print(f"{name}: mAP_0.25 {metric.compute_metrics(summaries)['mAP_0.25']:.4f}")


def main(path: str, data: str = "data") -> None:
    model, root = polypc_mmdet3d.load(path), str(Path(data, "s3dis"))
    tiling(model, S3DISDetection(root, "test"))
    thinning(model, S3DISSegmentation(root, "test"))


if __name__ == "__main__":
    main(*sys.argv[1:])
