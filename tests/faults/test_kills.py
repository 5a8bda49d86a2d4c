import os
import subprocess
import sys

import mmengine
import torch

from tests.faults.kill_and_resume import KILLS
from tests.support import ROOT


def contents(folder):
    """Everything that is no log."""
    found = {}
    for path in folder.rglob("*"):
        name = str(path.relative_to(folder))
        if path.suffix == ".pth":
            stored = torch.load(path)
            tensors = stored["state_dict"] | stored.get("optimizer", {"state": [{}]})["state"][0]
            found[name] = stored["polypc"], {key: each.numpy().tobytes() for key, each in tensors.items()}
        elif path.suffix == ".pkl":
            found[name] = repr(mmengine.load(path))
        elif path.suffix in (".json", ".csv", ".bin", ".npy", ".safetensors") and "vis_data" not in name:
            found[name] = path.read_bytes()
    return found


def test_every_command_resumes_from_kill_9_to_the_unbroken_result(tmp_path):
    alone = os.environ | dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")
    alone |= {"NUMBA_THREADING_LAYER": "workqueue", "CUDA_VISIBLE_DEVICES": ""}
    script = [sys.executable, "-m", "tests.faults.kill_and_resume", tmp_path]
    done = subprocess.run(script, cwd=ROOT, env=alone, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-3000:]
    assert sum(KILLS.values()) == 20
    for name, kills in KILLS.items():
        expected = contents(tmp_path / "unbroken" / name)
        for number in range(kills):
            found = contents(tmp_path / f"killed{number}" / name)
            assert expected and [key for key in expected | found if found.get(key) != expected.get(key)] == []
