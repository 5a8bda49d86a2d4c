import json

import numpy as np
import pytest

from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.io.boxes import describe_boxes, read_boxes
from polypc_mmdet3d.io.frame import UP_AXES, Frame
from tests.support import random_boxes


@pytest.mark.parametrize("up", UP_AXES)
def test_boxes_come_back_from_any_frame(tmp_path, up):
    boxes, frame = random_boxes(5, np.random.default_rng(0)).double().numpy(), Frame(up, "mm")
    assert np.linalg.det(frame.to_project(np.eye(3))) > 0
    (tmp_path / "a.json").write_text(json.dumps({"boxes": describe_boxes(boxes, "abcde", frame)}))
    back, classes = read_boxes(tmp_path / "a.json", frame)
    np.testing.assert_allclose(back, boxes, atol=1e-6)
    assert classes == list("abcde")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": [1, 2]}, "lacks"),
        ({"size": [1, 0, 1]}, "positive"),
        ({"yaw": 90}, "radians"),
        ({"rotation": 1}, "yaw"),
    ],
)
def test_a_wrong_box_is_named(tmp_path, change, message):
    box = {"Class": "a", "center": [0, 0, 0], "size": [1, 1, 1]}
    (tmp_path / "a.json").write_text(json.dumps([box, box | change]))
    with pytest.raises(UserError, match=f"(?=.*box 2).*{message}"):
        read_boxes(tmp_path / "a.json", Frame())
