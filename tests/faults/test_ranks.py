import os
import subprocess
import sys

import pytest
import torch

from polypc_mmdet3d.cli import main
from polypc_mmdet3d.engine.work_dirs import find_checkpoints
from tests.support import ROOT, SMALL, free_port, slow


def run_ranks(count, config, folder, *options, **variables):
    """With no launcher, which would kill a rank that hangs. Returns each rank's exit status and errors."""
    shared = os.environ | {"WORLD_SIZE": str(count), "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}
    shared |= {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": "", **variables}
    command = [sys.executable, "-m", "polypc_mmdet3d", "train", config, "--work-dir", folder, "--launcher=pytorch"]
    ranks = [
        subprocess.Popen(
            [*command, *options],
            cwd=ROOT,
            env=shared | dict.fromkeys(["RANK", "LOCAL_RANK"], str(rank)),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in range(count)
    ]
    try:
        return [(rank.communicate(timeout=100 * count)[1], rank.returncode) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()


def with_a_fault(folder, fault):
    imports = ["polypc_mmdet3d.plugin", "tests.faults.faulty_rank"]
    (folder / "faulty.py").write_text(f"_base_ = [{str(SMALL)!r}]\ncustom_imports = dict(imports={imports})")
    return run_ranks(2, folder / "faulty.py", folder / "run", "--cfg-options", "train_cfg.max_iters=3", FAULT=fault)


def moments(path):
    return torch.load(path)["optimizer"]["state"][0]["exp_avg"]


@pytest.mark.parametrize("fault", ["SIGKILL", "data"])
def test_the_others_stop_when_a_rank_fails(tmp_path, fault):
    (message, status), (own_message, own_status) = with_a_fault(tmp_path, fault)
    assert status == 2 and "another rank has failed" in message and "Traceback" not in message
    assert "Item 7 is bad." in own_message if fault == "data" else own_status == -9


def test_sigterm_on_one_rank_saves_all_and_one_rank_resumes(tmp_path):
    assert [status for _, status in with_a_fault(tmp_path, "SIGTERM")] == [143, 143]
    assert list(find_checkpoints(tmp_path / "run")) == [2]
    for name in ("run", "unbroken"):
        main(["train", str(SMALL), f"--work-dir={tmp_path / name}", "--resume", "--cfg-options=train_cfg.max_iters=3"])
    resumed, unbroken = (moments(tmp_path / name / "iter_3.pth") for name in ("run", "unbroken"))
    assert torch.cosine_similarity(resumed, unbroken, 0) > 0.98


@slow
def test_the_papers_24_ranks_take_the_step_that_one_does(tmp_path):
    sizes = {"cls": 2, "seg": 1, "det": 1}
    options = ["--cfg-options", "train_cfg.max_iters=1", *(f"model.tasks.{t}.group_size={n}" for t, n in sizes.items())]
    options += [f"model.tasks.{task}.batch_size={8 * size}" for task, size in sizes.items()]
    assert {status for _, status in run_ranks(24, SMALL, tmp_path / "many", *options)} == {0}
    main(["train", str(SMALL), "--work-dir", str(tmp_path / "one"), *options])
    many, one = (moments(tmp_path / name / "iter_1.pth") for name in ("many", "one"))
    assert (many - one).norm() < 1e-3 * one.norm()
