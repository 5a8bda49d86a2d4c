"""Generated files in the layouts of the official releases."""

import json

import h5py
import numpy as np
import pytest
import trimesh
from mmdet3d.datasets import SUNRGBDDataset
from PIL import Image
from scipy.io import savemat

from polypc_mmdet3d.cli import main
from polypc_mmdet3d.datasets.prepare.plan import Options
from polypc_mmdet3d.datasets.prepare.sources import find_plans
from polypc_mmdet3d.datasets.shapes import ShapeDataset
from polypc_mmdet3d.datasets.sunrgbd import SUNRGBDDetection
from tests.support import SMALL, made

CLASSES = ["bed", "night_stand"]
SHAPES = [(name, part, number) for name in CLASSES for number, part in enumerate(["train", "train", "test"])]
Y_UP = np.random.default_rng(0).uniform(-1, 1, (64, 3)) * [1, 3, 2]


def write_hdf5(path, labels, scale=1):
    with h5py.File(made(path), "w") as file:
        file["data"], file["label"] = np.tile(scale * Y_UP, (len(labels), 1, 1)), labels


def meshes(folder):
    for name, part, number in SHAPES:
        trimesh.creation.box([2, 4, 6]).export(made(folder / name / part / f"{name}_{number}.off"))


def resampled(folder):
    made(folder / "modelnet40_shape_names.txt").write_text("\n".join(CLASSES))
    for name, part, number in SHAPES:
        np.savetxt(made(folder / name / f"{name}_{number}.txt"), np.hstack([Y_UP, Y_UP / 3]), delimiter=",")
        with (folder / f"modelnet40_{part}.txt").open("a") as listed:
            print(f"{name}_{number}", file=listed)


def hdf5(folder):
    made(folder / "shape_names.txt").write_text("\n".join(CLASSES))
    for file in ("train0", "train1", "test0"):
        write_hdf5(folder / f"ply_data_{file}.h5", [[0], [1]])


@pytest.mark.parametrize("write", [meshes, resampled, hdf5])
def test_each_release_of_modelnet_comes_out_z_up(tmp_path, capsys, write):
    write(tmp_path / "downloads" / "ModelNet40")
    main(["prepare", str(tmp_path / "downloads"), "--out", str(tmp_path)])
    assert "4 training and 2 test items, and the official release has 9,84" in capsys.readouterr().err
    shapes = ShapeDataset(tmp_path / "modelnet40", "test")
    assert [shapes.metainfo["classes"][shapes[index].labels[0]] for index in range(2)] == CLASSES
    np.testing.assert_allclose(np.ptp(shapes[1].points, axis=0), [2, 4, 6], rtol=0.1)


def test_scanobjectnn_is_chosen_by_variant(tmp_path, refused):
    files = {"main_split/{}_objectdataset_augmentedrot_scale75.h5": 1, "main_split/{}_objectdataset.h5": 2}
    for file, scale in (files | {"main_split_nobg/{}_objectdataset.h5": 3}).items():
        for part in ("training", "test"):
            write_hdf5(tmp_path / "h5_files" / file.format(part), [14, 0], scale)
    for scale, variant in enumerate([[], ["--variant=OBJ_BG"], ["--variant=obj_only"]], 1):
        main(["prepare", str(tmp_path / "h5_files"), "--out", str(tmp_path / str(scale)), *variant])
        shapes = ShapeDataset(tmp_path / str(scale) / "scanobjectnn", "test")
        assert np.ptp(shapes[0].points[:, 2]) == pytest.approx(scale * np.ptp(Y_UP[:, 1]))
    assert shapes.metainfo["variant"] == "OBJ_ONLY" and shapes.metainfo["classes"][14] == "toilet"
    hdf5(tmp_path / "modelnet40_ply_hdf5_2048")
    assert {plan.name for plan in find_plans(tmp_path, Options())} == {"scanobjectnn", "modelnet40"}
    nobg = tmp_path / "h5_files/main_split_nobg"
    assert "which is PB_T50_RS" in refused("prepare", nobg, "--out", tmp_path / "out")


@pytest.fixture(scope="module")
def raw_sunrgbd(tmp_path_factory):
    """Three frames, each of a wall 2 m away and one pixel past 8 m, seen by a camera that is tilted."""
    folder, rows, flat = tmp_path_factory.mktemp("OFFICIAL_SUNRGBD"), [], []
    tilt = np.array([[1, 0, 0], [0, 0.8, -0.6], [0, 0.6, 0.8]])

    def table(names, *rows):
        return np.array(list(rows), [(name, object) for name in names.split()])

    def boxes(*classes):
        fields = "classname centroid coeffs orientation"
        return table(fields, *((name, [0, 2, 0.5], [0.3, -0.4, 0.5], [0.0, 1.0, 0.0]) for name in classes))

    for number, classes in enumerate([["bed"], [], ["sofa", "lamp", "desk", "chair"]]):
        depth, frame = np.full((6, 8), 2000 << 3, np.uint16), f"SUNRGBD/kv1/frame{number}"
        depth[0, :2] = 0, (9000 << 3 | 9000 >> 13) & 0xFFFF
        Image.fromarray(depth).save(made(folder / frame / "depth/a.png"))
        Image.new("RGB", (8, 6), (255, 0, 0)).save(made(folder / frame / "image/a.jpg"))
        paths = (f"/n/fs/sun3d/data/{frame}//{file}" for file in ("depth/a.png", "image/a.jpg"))
        rows.append((*paths, np.array([[4.0, 0, 3], [0, 5, 2], [0, 0, 1]]), tilt, boxes(*classes)))
        partners = ((name.replace("desk", "table"), [1, 1, 2, 2]) for name in classes)
        flat.append((table("classname gtBb2D", *partners),))
    fields = "depthpath rgbpath K Rtilt groundtruth3DBB"
    savemat(folder / "SUNRGBDMeta3DBB_v2.mat", {"SUNRGBDMeta": table(fields, *rows)})
    savemat(folder / "SUNRGBDMeta2DBB_v2.mat", {"SUNRGBDMeta2DBB": table("groundtruth2DBB", *flat)})
    first = table(fields, *((*row[:4], boxes("toilet", "bed")) for row in rows))
    savemat(made(folder / "SUNRGBDtoolbox/Metadata/SUNRGBDMeta.mat"), {"SUNRGBDMeta": first})
    frames = np.array([f"/n/fs/sun3d/data/SUNRGBD/kv1/frame{number}/" for number in range(3)], object)
    split = made(folder / "SUNRGBDtoolbox/traintestSUNRGBD/allsplit.mat")
    savemat(split, {"alltrain": frames[:2], "alltest": frames[2:]})
    return folder, tilt


@pytest.mark.parametrize(("variant", "labels"), [("v2", [2]), ("v2-complete", [2, 5, 3]), ("v1", [4, 0])])
def test_raw_sunrgbd_needs_no_matlab(raw_sunrgbd, tmp_path, variant, labels):
    source, tilt = raw_sunrgbd
    main(["prepare", str(source), "--out", str(tmp_path), *["--variant", variant] * (variant != "v2")])
    scene = SUNRGBDDetection(tmp_path / "sunrgbd", "test")[0]
    assert scene.labels.tolist() == labels and scene.points.shape == (50000, 6)
    np.testing.assert_allclose(scene.boxes[0], [0, 2, 0, 0.8, 0.6, 1, np.pi / 2], atol=1e-6)
    np.testing.assert_allclose(scene.points[:, 3:].mean(0), [1, 0, 0], atol=0.02)
    assert np.unique((scene.points[:, :3] @ tilt)[:, 1].round(4)).tolist() == [2, 8]

    stock = SUNRGBDDataset(str(tmp_path / "sunrgbd"), "sunrgbd_infos_val.pkl", test_mode=True).get_data_info(0)
    pixels = scene.points[:, :3] @ stock["depth2img"].T
    assert {*map(tuple, (pixels[:, :2] / pixels[:, 2:]).round(3) - 1)} == {*np.ndindex(8, 6)} - {(0, 0)}


def test_the_choice_of_labels_stands_beside_the_score(raw_sunrgbd, tmp_path, capsys):
    main(["prepare", str(raw_sunrgbd[0]), "--out", str(tmp_path), "--variant", "v1"])
    head = "model.tasks.det.head.vote_head"
    options = {"model.tasks.cls": None, "model.tasks.seg": None, f"{head}.num_classes": 10}
    options |= {f"{head}.bbox_coder.num_sizes": 10, f"{head}.bbox_coder.mean_sizes": [[1, 1, 1]] * 10}
    data = dict(_delete_=True, type="SUNRGBDDetection", data_root=str(tmp_path / "sunrgbd"))
    (tmp_path / "a.py").write_text(f"_base_ = [{str(SMALL)!r}]\nmodel = dict(tasks=dict(det=dict(dataset={data})))")
    flags = [f"{key}={value}" for key, value in options.items()]
    main(["train", str(tmp_path / "a.py"), "--work-dir", str(tmp_path / "run"), "--cfg-options", *flags])
    assert json.loads((tmp_path / "run/metrics.json").read_text())["det/variant"] == "v1"
    assert any("mAP_0.25" in line and line.endswith("on v1") for line in capsys.readouterr().out.splitlines())
