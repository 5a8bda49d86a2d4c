import numpy as np
import pytest
import torch
from mmdet3d.evaluation import indoor_eval, seg_eval
from mmdet3d.structures import Box3DMode, DepthInstance3DBoxes

from polypc_mmdet3d.evaluation.boxes import DetectionMetric
from polypc_mmdet3d.evaluation.labels import ClassificationMetric, SegmentationMetric
from polypc_mmdet3d.structures import NO_LABEL, Detections, Sample
from tests.support import random_boxes

CLASSES = "abcde"
NO_POINTS = torch.zeros(0, 3)


def score(kind, samples, predictions):
    metric = kind("t")
    metric.dataset_meta = {"classes": CLASSES}
    metric.process(list(enumerate(samples)), predictions)
    return metric.evaluate(len(samples))


def test_accuracies():
    samples = [Sample(NO_POINTS, torch.tensor([label])) for label in (0, 0, 0, 1)]
    scores = score(ClassificationMetric, samples, torch.tensor([[0], [0], [4], [1]]))
    assert scores == pytest.approx({"t/OA": 3 / 4, "t/mAcc": (2 / 3 + 1) / 2})


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("seed", range(3))
def test_segmentation_scores_match_stock(seed):
    random = np.random.default_rng(seed)
    true, predicted = random.integers(NO_LABEL, 3, (4, 200)), random.integers(0, 4, (4, 200))
    ours = score(SegmentationMetric, [Sample(NO_POINTS, row) for row in torch.tensor(true)], torch.tensor(predicted))
    stock = seg_eval(list(np.where(true < 0, 5, true)), list(predicted), dict(enumerate(CLASSES)), ignore_index=5)
    assert [ours[f"t/{key}"] for key in ("mIoU", "OA", "mAcc", "IoU_b")] == pytest.approx(
        [stock[key] for key in ("miou", "acc", "acc_cls", "b")]
    )


def test_an_absent_class_counts_in_miou_but_not_in_miou_present():
    scores = score(SegmentationMetric, [Sample(NO_POINTS, torch.tensor([0, 0, 1, 1]))], torch.tensor([[0, 0, 1, 4]]))
    assert [scores["t/mIoU"], scores["t/mIoU_present"]] == pytest.approx([1.5 / 3, 1.5 / 2])


def detection_scenes(seed):
    random = np.random.default_rng(seed)
    samples, predictions = [], []
    for count in (0, 3, 9, 1, 6, 7):
        boxes, labels = random_boxes(count, random, spread=2), torch.tensor(random.integers(3, size=count))
        samples.append(Sample(NO_POINTS, labels, boxes))
        near = boxes.repeat(3, 1) + torch.tensor(random.uniform(-0.25, 0.25, (3 * count, 7)), dtype=torch.float32)
        found = torch.cat([near, random_boxes(4, random)])
        named = torch.cat([labels.repeat(3), torch.tensor(random.integers(3, size=4))])
        predictions.append(Detections(found, torch.tensor(random.random(len(found))), named))
    return samples, predictions


@pytest.mark.skipif(np.__version__ >= "2.4", reason="indoor_eval calls float() on arrays")
@pytest.mark.parametrize("seed", range(3))
def test_map_matches_stock(seed):
    samples, predictions = detection_scenes(seed)
    stock = indoor_eval(
        [dict(gt_bboxes_3d=DepthInstance3DBoxes(each.boxes), gt_labels_3d=each.labels.numpy()) for each in samples],
        [dict(bboxes_3d=DepthInstance3DBoxes(b), scores_3d=s, labels_3d=named) for b, s, named in predictions],
        [0.25, 0.5],
        CLASSES,
        box_mode_3d=Box3DMode.DEPTH,
    )
    ours = score(DetectionMetric, samples, predictions)
    assert 0 < stock["mAP_0.50"] < stock["mAP_0.25"] < 1
    assert [ours[f"t/{key}"] for key in ("mAP_0.25", "mAP_0.5", "AP_0.25_b")] == pytest.approx(
        [stock[key] for key in ("mAP_0.25", "mAP_0.50", "b_AP_0.25")]
    )


def test_a_predicted_class_without_truth_changes_nothing():
    samples, predictions = detection_scenes(0)
    before = score(DetectionMetric, samples, predictions)
    extra = Detections(predictions[0].boxes[:1], torch.ones(1), torch.tensor([4]))
    predictions[0] = Detections(*map(torch.cat, zip(predictions[0], extra, strict=True)))
    assert score(DetectionMetric, samples, predictions) == before


def test_nothing_found_scores_zero():
    samples, predictions = detection_scenes(0)
    nothing = [Detections(*(values[:0] for values in each)) for each in predictions]
    assert set(score(DetectionMetric, samples, nothing).values()) == {0}
