import json
import shutil

import numpy as np
import pytest
import torch
from mmdet3d.registry import DATASETS
from mmdet3d.structures import DepthInstance3DBoxes
from mmengine.registry import DefaultScope

from benchmarks.recipes import stock_config
from polypc_mmdet3d import ops
from polypc_mmdet3d.cli import main
from polypc_mmdet3d.datasets.prepare.plan import Options
from polypc_mmdet3d.datasets.s3dis import CLASSES, S3DISDetection, S3DISSegmentation
from polypc_mmdet3d.datasets.shapes import ShapeDataset
from polypc_mmdet3d.datasets.splits import choose_held_out
from polypc_mmdet3d.datasets.sunrgbd import SUNRGBDDetection
from polypc_mmdet3d.io import read_cloud

FLOOR = "Area_1/office_1/Annotations/floor_1.txt"
READERS = {"modelnet40": ShapeDataset, "s3dis": S3DISSegmentation, "sunrgbd": SUNRGBDDetection}


def fingerprints(dataset):
    return {float(dataset[index].points.sum(dtype=float)) for index in range(len(dataset))}


@pytest.mark.parametrize(("name", "sizes"), [("modelnet40", [38, 4, 2]), ("s3dis", [2, 1, 1]), ("sunrgbd", [3, 1, 2])])
def test_splits_are_apart_and_the_same_without_a_record(prepared, tmp_path, name, sizes):
    train, val, test, both = (
        fingerprints(READERS[name](prepared / name, split)) for split in ("train", "val", "test", "trainval")
    )
    assert list(map(len, (train, val, test))) == sizes
    assert train | val == both and len(both | test) == sum(sizes)
    shutil.copytree(prepared / name, tmp_path / name, ignore=shutil.ignore_patterns("held_out.json"))
    assert fingerprints(READERS[name](tmp_path / name, "val")) == val


@pytest.mark.parametrize("seed", range(5))
def test_every_stratum_gives_its_share(seed):
    strata = {
        f"{stratum}{number}": stratum for stratum, size in dict(a=50, b=10, c=200).items() for number in range(size)
    }
    chosen = choose_held_out(strata, 0.1, seed)
    assert [sum(name[0] == stratum for name in chosen) for stratum in "abc"] == [5, 1, 20]
    assert chosen != choose_held_out(strata, 0.1, seed + 1)


@pytest.mark.parametrize("name", ["s3dis-seg", "s3dis-3d", "sunrgbd-3d"])
def test_stock_data_sets_and_pipelines_load_what_is_written(prepared, name):
    config = stock_config(f"_base_/datasets/{name}.py").train_dataloader.dataset
    config = config.get("dataset", config)
    config = config.get("datasets", [config])[0]
    config.data_root = str(prepared / name.partition("-")[0])
    if name == "s3dis-seg":
        config.ann_files, config.scene_idxs = config.ann_files[:2], config.scene_idxs[:2]
    with DefaultScope.overwrite_default_scope("mmdet3d"):
        item = DATASETS.build(config)[1]
    truth = item["data_samples"]
    assert len(item["inputs"]["points"]) >= 4096
    assert len(truth.gt_pts_seg.pts_semantic_mask if name == "s3dis-seg" else truth.gt_instances_3d)


def test_boxes_hold_their_objects(prepared):
    scene = SUNRGBDDetection(prepared / "sunrgbd", "test")[0]
    boxes = torch.tensor(scene.boxes + np.array([0, 0, -0.02, 0.04, 0.04, 0.04, 0]))
    assert ops.points_in_boxes(torch.tensor(scene.points[None, :, :3]), boxes[None]).sum(1).min() >= 400

    classes = ("sofa", "table", "floor")
    room, labels = (
        S3DISDetection(prepared / "s3dis", "test", classes)[0],
        S3DISSegmentation(prepared / "s3dis", "test")[0].labels,
    )
    assert len(room.labels) > 1
    for corners, label in zip(DepthInstance3DBoxes(room.boxes).corners, room.labels, strict=True):
        xyz = torch.tensor(room.points[labels == CLASSES.index(classes[label]), :3])
        torch.testing.assert_close(tuple(corners.aminmax(dim=0)), tuple(xyz.aminmax(dim=0)))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace(" ", ","),
        lambda text: text.replace(" ", ";"),
        lambda text: "X\tY\tZ\tR\tG\tB\n" + text.replace(" ", "\t"),
    ],
)
def test_text_as_people_save_it_reads_the_same(downloads, prepared, tmp_path, save):
    source = shutil.copytree(downloads / "Stanford3d", tmp_path / "source")
    (source / FLOOR).with_name("floor_1.TXT").write_bytes(save((source / FLOOR).read_text()).encode())
    (source / FLOOR).unlink()
    main(["prepare", str(source), "--out", str(tmp_path)])
    room = "s3dis/points/Area_1_office_1.bin"
    assert (tmp_path / room).read_bytes() == (prepared / room).read_bytes()


def test_corrupt_lines_are_dropped_and_named(downloads, prepared, tmp_path, capsys):
    source = shutil.copytree(downloads / "Stanford3d", tmp_path / "source")
    text = "1 1 1 185\x00187 9\n1 1 1 103.0\x100000 9 9\n1 -9.1\x160 1 9 9 9\n" + (source / FLOOR).read_text()
    (source / FLOOR).write_text(text)
    main(["prepare", str(source), "--out", str(tmp_path)])
    assert f"line 1, 2, 3 of '{source / FLOOR}'" in capsys.readouterr().err
    assert (source / FLOOR).read_text() == text
    assert json.loads((tmp_path / "s3dis/held_out.json").read_text()) == json.loads(
        (prepared / "s3dis/held_out.json").read_text()
    )
    assert len(S3DISSegmentation(tmp_path / "s3dis", "trainval")[0].points) == len(
        S3DISSegmentation(prepared / "s3dis", "trainval")[0].points
    )


def test_every_bad_file_is_named_and_only_those_are_redone(downloads, prepared, tmp_path, refused, monkeypatch):
    source = shutil.copytree(downloads / "modelnet40", tmp_path / "modelnet40")
    (source / "class07/train/0.npy").write_bytes(b"\x93NUMPY")
    np.save(source / "class08/train/0.npy", np.zeros((5, 2)))
    np.save(source / "class09/train/0.npy", np.full((5, 3), np.nan))
    command = ["prepare", str(source), "--out", str(tmp_path / "out")]
    lines = refused(*command).splitlines()[1:4]
    for line, name, cause in zip(lines, ["07", "08", "09"], ["cut short", "shape (5, 2)", "NaN"], strict=True):
        assert f"class{name}/train/0.npy" in line and cause in line
    assert not (tmp_path / "out/modelnet40").exists()

    main(["prepare", str(source), "--out", str(tmp_path / "skipped"), "--skip-unreadable"])
    assert len(ShapeDataset(tmp_path / "skipped/modelnet40", "trainval")) == 42 - 3

    shutil.copytree(downloads / "modelnet40", source, dirs_exist_ok=True)
    read = []
    monkeypatch.setattr(Options, "read", lambda _, path: read.append(path) or read_cloud(path))
    main([*command, "--workers=1"])
    assert len(read) == 3 and [path.name for path in (tmp_path / "out").iterdir()] == ["modelnet40"]
    assert (tmp_path / "out/modelnet40/points.npy").read_bytes() == (prepared / "modelnet40/points.npy").read_bytes()


def test_nothing_is_overwritten_or_guessed(downloads, prepared, tmp_path, refused, capsys):
    main(["prepare", str(downloads), "--out", str(prepared)])
    assert capsys.readouterr().out.count("is up to date") == 5
    assert "exists, and is left as it is" in refused("prepare", downloads, "--out", prepared, "--seed", 1)
    assert "holds no data set" in refused("prepare", tmp_path)
