import json

import laspy
import numpy as np
import pytest
from matplotlib.image import imread

import polypc_mmdet3d
from polypc_mmdet3d.cli import main
from polypc_mmdet3d.datasets.generated.rooms import make_room
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.io import read_cloud
from tests.io.formats import write_las
from tests.support import SMALL

ROOM = make_room(np.random.default_rng(0), density=3)
POINTS = np.hstack([ROOM.points[:, :3].astype(float).round(3), ROOM.points[:, 3:].round()])
FAR = np.array([7e5, 4.5e6, 100, 0, 0, 0, 0])


@pytest.fixture(scope="module")
def model(demo):
    return polypc_mmdet3d.load(demo / "model.safetensors", "cpu")


def test_answers_follow_a_scan_wherever_it_lies(model):
    here, again, there = (
        {task: model.predict(each, task) for task in model.tasks} for each in (POINTS, POINTS, POINTS + FAR[:6])
    )
    assert np.mean(here["seg"].labels == ROOM.point_labels) > 0.8
    assert here["cls"].label == there["cls"].label == here["cls"].scores.argmax()
    assert np.array_equal(here["seg"].labels, there["seg"].labels)
    assert np.array_equal(here["det"].scores, again["det"].scores) and len(here["det"].scores)
    np.testing.assert_allclose(there["det"].boxes - FAR, here["det"].boxes, atol=1e-4)


def test_answers_are_in_the_callers_axes_and_units(model):
    lying = np.hstack([POINTS[:, [0, 2, 1]] * [1000, 1000, -1000], POINTS[:, 3:] * 257])
    options = dict(up="y", units="mm")
    assert np.array_equal(model.predict(lying, "seg", **options).labels, model.predict(POINTS, "seg").labels)
    expected = model.predict(POINTS, "det").boxes[:, [0, 2, 1, 3, 4, 5, 6]] * [1e3, 1e3, -1e3, 1e3, 1e3, 1e3, 1]
    np.testing.assert_allclose(model.predict(lying, "det", **options).boxes, expected, atol=0.1)
    with pytest.raises(UserError, match="--units"):
        model.predict(lying, "det")


def test_non_finite_rows_keep_their_place_and_change_nothing(model):
    holed = np.insert(POINTS, [0, 500, 500], [[np.nan] * 6, [np.inf, 0, 0, 1, 1, 1], [1, 1, 1, np.nan, 1, 1]], 0)
    labels = model.predict(holed, "seg").labels
    assert np.flatnonzero(labels == -1).tolist() == [0, 501, 502]
    assert np.array_equal(labels[labels >= 0], model.predict(POINTS, "seg").labels)


@pytest.mark.parametrize(
    "cloud",
    [POINTS[:1], POINTS[:1].repeat(500, 0), POINTS[::9] * [0.02, 0.02, 0.02, 1, 1, 1], POINTS[:, :3]],
    ids=["one point", "repeats", "10 cm", "no colour"],
)
def test_odd_clouds_get_an_answer(model, cloud):
    labels = model.predict(cloud, "seg").labels
    assert len(labels) == len(cloud) and labels.min() >= 0
    assert model.predict(cloud, "cls").scores.sum() == pytest.approx(1, abs=1e-5)
    assert np.isfinite(model.predict(cloud, "det").boxes).all()


def test_a_stray_point_changes_little(model):
    strayed = np.vstack([POINTS, [1000, 1000, 1000, 9, 9, 9]])
    assert np.mean(model.predict(strayed, "seg").labels[:-1] == ROOM.point_labels) > 0.8
    assert len(boxes := model.predict(strayed, "det").above(0.5).boxes) and abs(boxes[:, :2]).max() < 6


def test_thinning_a_dense_scan_costs_no_accuracy(model):
    room = make_room(np.random.default_rng(1), density=20)
    thinned, whole = (model.predict(room.points, "seg", every_point=each).labels for each in (False, True))
    assert not np.array_equal(thinned, whole)
    assert np.mean(thinned == room.point_labels) > np.mean(whole == room.point_labels) - 0.01


def test_detection_covers_a_floor_of_rooms(model):
    rooms = [make_room(np.random.default_rng(number)) for number in range(9)]
    shifts = 4.7 * np.array(list(np.ndindex(3, 3, 1)))
    floor = np.vstack([room.points + np.pad(shift, (0, 3)) for room, shift in zip(rooms, shifts, strict=True)])
    truth = np.vstack([room.boxes[:, :2] + shift[:2] for room, shift in zip(rooms, shifts, strict=True)])
    near = np.linalg.norm(truth[:, None] - model.predict(floor, "det").above(0.3).boxes[:, :2], axis=-1) < 0.4
    assert near.any(1).mean() > 0.7


def test_a_model_that_needs_colour_names_the_options(model, monkeypatch):
    monkeypatch.setattr(model.kinds["seg"], "needs_colour", True)
    with pytest.raises(UserError, match=r"needs colour.*--colour-range"):
        model.predict(POINTS[:, :3], "seg")


def test_a_folder_is_done_around_its_bad_files(demo, model, tmp_path, refused):
    scans, out, far = tmp_path / "scans", tmp_path / "out", POINTS[:, :3] + FAR[:3]
    scans.mkdir()
    write_las(scans / "room.laz", far, POINTS[:, 3:].astype(int))
    np.savetxt(scans / "room.CSV", POINTS, "%g", ";")
    (scans / "a cut.ply").write_bytes((demo / "examples/room.ply").read_bytes()[:999])
    message = refused("predict", demo / "model.safetensors", scans, "--out", out)
    assert "a cut.ply' is cut short" in message and "1 of 3 files" in message

    labels, las, ply = model.predict(POINTS, "seg").labels, laspy.read(out / "room_laz/labelled.laz"), out / "room_CSV"
    assert np.allclose(las.xyz, far, rtol=0) and np.array_equal(las.intensity, np.arange(len(far)))
    assert np.array_equal(las.label, labels) and np.array_equal(read_cloud(ply / "labelled.ply").labels, labels)
    here, there = (json.loads((each / "prediction.json").read_text())["tasks"] for each in (ply, out / "room_laz"))
    assert set(here) == {"seg", "det"} and here["seg"]["points"] == np.bincount(labels, minlength=7).tolist()
    centres = [np.array([box["centre"] for box in each["det"]["boxes"]]) for each in (here, there)]
    np.testing.assert_allclose(centres[1] - FAR[:3], centres[0], atol=1e-3)
    assert imread(ply / "picture.png").std() > 0.05


def test_test_draws_its_items(trained, tmp_path):
    main(
        [
            "test",
            str(SMALL),
            str(trained / "iter_2.pth"),
            f"--work-dir={tmp_path}",
            f"--show-dir={tmp_path}",
            "--show-count=1",
        ]
    )
    assert {path.parent.name for path in tmp_path.glob("*/00000.png")} == {"cls", "seg", "det"}
    assert len(list(tmp_path.glob("*/00000.html"))) == 3
