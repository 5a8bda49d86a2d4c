import json
import shutil

import numpy as np
import pytest

from polypc_mmdet3d.cli import main
from polypc_mmdet3d.datasets.generated.files import write_examples
from polypc_mmdet3d.datasets.generated.rooms import SURFACES
from polypc_mmdet3d.datasets.scenes import SceneDataset
from polypc_mmdet3d.datasets.shapes import ShapeDataset
from polypc_mmdet3d.engine.config import load_config
from polypc_mmdet3d.io import read_cloud
from tests.io.formats import write_las
from tests.support import SMALL, made

SPLITS = ("train", "val", "test")


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return write_examples(tmp_path_factory.mktemp("examples")).parent


def prepare(source, out, *options):
    main(["prepare", str(source), "--out", str(out), *map(str, options)])
    return load_config(out / f"{source.name}.py").model.tasks[source.name]


@pytest.mark.parametrize("name", ["pieces", "labelled_rooms", "boxed_rooms"])
def test_a_folder_becomes_a_task_that_trains_alone(examples, tmp_path, name):
    prepare(examples / name, tmp_path)
    sets = [(ShapeDataset if name == "pieces" else SceneDataset)(tmp_path / name, split) for split in SPLITS]
    sums = [float(each[index].points.sum()) for each in sets for index in range(len(each))]
    assert len(set(sums)) == len(sums) == (96 if name == "pieces" else 24) and min(map(len, sets)) >= 2
    options = ["train_cfg.max_iters=1", "val_cfg.calibration_groups=1", "visualizer=None"]
    main(["train", str(tmp_path / f"{name}.py"), "--work-dir", str(tmp_path / "run"), "--cfg-options", *options])
    assert any(key.startswith(name) for key in json.loads((tmp_path / "run/metrics.json").read_text()))


def test_labels_keep_their_names_and_points(examples, tmp_path):
    prepare(examples / "labelled_rooms", tmp_path)
    scans = SceneDataset(tmp_path / "labelled_rooms", "test")
    assert scans.metainfo["classes"] == SURFACES
    assert np.array_equal(scans[0].labels, read_cloud(examples / "labelled_rooms" / scans.scenes[0]["name"]).labels)


def test_mean_sizes_are_those_of_the_training_boxes(examples, tmp_path):
    coder = prepare(examples / "boxed_rooms", tmp_path).head.vote_head.bbox_coder
    scans = SceneDataset(tmp_path / "boxed_rooms", "trainval")
    files = [(examples / "boxed_rooms" / scene["name"]).with_suffix(".json") for scene in scans.scenes]
    boxes = [box for file in files for box in json.loads(file.read_text())["boxes"]]
    means = [np.mean([box["size"] for box in boxes if box["class"] == name], 0) for name in scans.metainfo["classes"]]
    np.testing.assert_allclose(coder.mean_sizes, means, rtol=0.01)
    assert abs(scans[0].boxes[:, 2]).max() < 0.05 and abs(scans[0].boxes[:, :2]).max() < 2.3


def test_sparse_georeferenced_las_gets_wide_blocks_and_the_standard_classes(tmp_path):
    random = np.random.default_rng(0)
    for number in range(4):
        xyz = random.uniform(0, [40, 40, 20], (3000, 3)) + np.array([7e5, 4.5e6, 100])
        write_las(
            made(tmp_path / "air" / f"{number}.laz"), xyz, np.zeros((3000, 3), int), random.choice([0, 2, 6], 3000)
        )
    task = prepare(tmp_path / "air", tmp_path / "a")
    scans = SceneDataset(tmp_path / "a/air", "test")
    assert scans.metainfo["classes"] == ("ground", "building") and set(scans[0].labels) == {-1, 0, 1}
    assert 18 < task.kind.block_size < 28 and task.space.stages[0].radius[0] > 2 and task.kind.colour_drop == 1

    (tmp_path / "air" / "Classes.TXT").write_text("\ufeffid;name\r\n6; roof\r\n\r\n2;soil\r\n")
    prepare(tmp_path / "air", tmp_path / "b")
    renamed = SceneDataset(tmp_path / "b/air", "test")
    assert renamed.metainfo["classes"] == ("roof", "soil")
    assert np.array_equal(renamed[0].labels == 0, scans[0].labels == 1)


@pytest.mark.parametrize("layout", ["{part}/{name}", "{name}/{part}"])
def test_a_users_own_split_is_kept(tmp_path, layout):
    for number, (part, name) in enumerate((part, name) for part in ("Train", "val", "test") for name in "ab"):
        np.savetxt(
            made(tmp_path / "mine" / layout.format(part=part, name=name) / "0.xyz"), [[0, 0, -number], [0, 0, number]]
        )
    prepare(tmp_path / "mine", tmp_path / "out")
    sets = [ShapeDataset(tmp_path / "out/mine", split) for split in SPLITS]
    assert [each[index].points.max() for each in sets for index in range(len(each))] == list(range(6))


def test_what_is_unclear_or_would_be_lost_is_refused(examples, trained, tmp_path, refused):
    for site in "ab":
        shutil.copytree(examples / "labelled_rooms", tmp_path / "sites" / site)
    out = ["--out", tmp_path / "out"]
    assert "--kind" in refused("prepare", tmp_path / "sites", *out)
    assert "only ever read" in refused("prepare", tmp_path / "sites/a", "--out", tmp_path / "sites/a/out")
    add = ["--add-to", SMALL, trained / "iter_2.pth"]
    assert "already has a task 'seg'" in refused("prepare", tmp_path / "sites/a", *out, "--name=seg", *add)
    made(tmp_path / "out/a.py").write_text("edited = True")
    assert "left as it is" in refused("prepare", tmp_path / "sites/a", *out, *add)
    assert (tmp_path / "out/a.py").read_text() == "edited = True"
