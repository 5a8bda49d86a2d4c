import sys

import pytest

from polypc_mmdet3d.cli import installation, main
from polypc_mmdet3d.ops import cpu
from polypc_mmdet3d.ops.cpu.launch import helper


def test_check_env_tries_each_backend(capsys, monkeypatch, refused):
    main(["check-env"])
    lines = list(map(str.split, capsys.readouterr().out.splitlines()))
    assert ["numba", "works"] in lines and ["mmdet3d", "1.4.0"] in lines
    monkeypatch.setattr(cpu, "furthest_point_sample", lambda xyz, count: 1 / 0)
    assert "The backend numba fails on cpu" in refused("check-env")


def test_a_wrong_version_gets_its_fix(monkeypatch, refused):
    versions = installation.installed
    monkeypatch.setattr(installation, "installed", lambda name: "0.9.0" if name == "mmengine" else versions(name))
    assert "pip install 'mmengine==0.10.7'" in refused("check-env")


@pytest.mark.parametrize("command", ["demo", "check-env"])
def test_no_libgl_gets_one_line_with_the_fix(tmp_path, monkeypatch, refused, command):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "cv2")
    last = refused(command).splitlines()[-1]
    assert "libGL" in last and "--force-reinstall --no-deps opencv-python-headless==" in last


def test_a_kernel_compiles_with_nowhere_to_cache():
    assert helper(eval("lambda number: number + 1"))(1) == 2
