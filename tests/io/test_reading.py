import re
from contextlib import suppress

import numpy as np
import pytest
import trimesh

from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.io import MOST_POINTS, Scan, read_cloud
from polypc_mmdet3d.io.meshes import sample_surface
from polypc_mmdet3d.io.ply import write_ply
from tests.io.formats import WRITERS, random_cloud

MESHES = ["box.off", "box.obj", "box.stl", "box.ply"]


def written(folder, name):
    if name in MESHES:
        trimesh.creation.box([1, 2, 4]).subdivide().export(folder / name)
    else:
        WRITERS[name](folder / name, *random_cloud())
    return folder / name


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_cloud(tmp_path, name):
    xyz, rgb = random_cloud()
    scan = read_cloud(written(tmp_path, name))
    assert scan.xyz.dtype == np.float64
    np.testing.assert_allclose(scan.xyz, xyz, atol=1e-6)
    np.testing.assert_allclose(scan.rgb, rgb / 255, atol=1e-6)


@pytest.mark.parametrize("name", MESHES)
def test_a_mesh_is_sampled_by_area(tmp_path, name):
    scan = read_cloud(written(tmp_path, name))
    on_faces = np.isclose(abs(sample_surface(scan.xyz, scan.faces, 20000)), [0.5, 1, 2])
    assert on_faces.any(1).all()
    np.testing.assert_allclose(on_faces.mean(0), np.array([8, 4, 2]) / 14, atol=0.02)


def test_counts_glued_to_off_are_read(tmp_path):
    path = written(tmp_path, "box.off")
    clean = read_cloud(path)
    path.write_text(path.read_text().replace("OFF\n", "OFF"))
    np.testing.assert_array_equal(read_cloud(path).xyz, clean.xyz)


@pytest.mark.parametrize("seed", range(5))
def test_a_written_ply_reads_back_whole(tmp_path, seed):
    random = np.random.default_rng(seed)
    xyz, rgb = random_cloud(seed, random.integers(1, 50))
    scan, labels = Scan(xyz + 4.5e6, rgb / 255 if seed % 2 else None), random.integers(-1, 2, len(xyz))
    names = ['two\nend_header\n"lines"', "büro <b>"]
    write_ply(tmp_path / "a.ply", scan, {"label": labels}, {"label": names})
    back = read_cloud(tmp_path / "a.ply")
    assert np.array_equal(back.xyz, scan.xyz) and np.array_equal(back.labels, labels)
    assert back.rgb is None if scan.rgb is None else np.allclose(back.rgb, scan.rgb)
    assert back.class_names == dict(enumerate(names))


@pytest.mark.parametrize("width", [3, 4, 5, 6])
def test_a_table_keeps_its_points_whatever_its_width(tmp_path, width):
    xyz, rgb = random_cloud(count=600)
    rows = np.hstack([xyz, rgb])[:, :width].astype(np.float32)
    np.save(tmp_path / "a.npy", rows)
    rows.tofile(tmp_path / "a.bin")
    for scan in map(read_cloud, [rows, tmp_path / "a.npy", tmp_path / "a.bin"]):
        assert np.array_equal(scan.xyz, rows[:, :3]) and (scan.rgb is None) == (width < 6)


def test_normals_are_not_taken_for_colours():
    xyz, rgb = random_cloud()
    assert read_cloud(np.hstack([xyz, rgb / 128 - 1])).rgb is None


@pytest.mark.parametrize("name", [*WRITERS, "box.off", "box.stl", "box.ply"])
def test_a_cut_or_empty_file_is_named(tmp_path, name):
    path = written(tmp_path, name)
    whole = path.read_bytes()
    for size in (0, 5, len(whole) * 2 // 3 + 1):
        path.write_bytes(whole[:size])
        with pytest.raises(UserError, match=re.escape(name)):
            read_cloud(path)


@pytest.mark.parametrize(("name", "suffix"), [("binary.ply", ".pcd"), ("cloud.NPY", ".bin"), ("cloud.las", ".txt")])
def test_another_format_is_named(tmp_path, name, suffix):
    with pytest.raises(UserError, match=f"really a .{name.lower()[-3:]} file"):
        read_cloud(written(tmp_path, name).rename(tmp_path / f"a{suffix}"))


@pytest.mark.parametrize("name", ["binary.ply", "ascii.ply", "binary.pcd", "compressed.pcd"])
@pytest.mark.parametrize(("claim", "message"), [(MOST_POINTS, "cut short"), (10**12, "the limit is")])
def test_a_header_is_not_believed(tmp_path, name, claim, message):
    path = written(tmp_path, name)
    path.write_bytes(re.sub(rb"(vertex|WIDTH|POINTS) 200", rb"\1 %d" % claim, path.read_bytes()))
    with pytest.raises(UserError, match=message):
        read_cloud(path)


@pytest.mark.parametrize("name", [*WRITERS, *MESHES])
def test_a_damaged_file_gives_a_cloud_or_a_message(tmp_path, name):
    path, random = written(tmp_path, name), np.random.default_rng(0)
    whole = path.read_bytes()
    for _ in range(150):
        content = bytearray(whole)
        for place in random.integers(random.choice([400, len(whole)]), size=random.integers(1, 5)):
            content[place : place + random.integers(3)] = random.choice([b"9", b"\n", b" ", b"-", b",", b"\xff", b"\1"])
        path.write_bytes(content)
        with suppress(UserError):
            scan = read_cloud(path)
            assert scan.xyz.shape[1] == 3 and (scan.rgb is None or scan.rgb.shape == scan.xyz.shape)
