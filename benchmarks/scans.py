"""Labelling a whole scan, beside mmdet3d's sliding inference, from Python and through the command."""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from mmcv.cnn import fuse_conv_bn
from mmdet3d.registry import MODELS

import polypc_mmdet3d
from benchmarks import peers
from benchmarks.inference import PAPERS_FLOPS, nearest_subnet
from benchmarks.measure import DEVICE, Report, fastest, timed
from benchmarks.recipes import SCRATCH, densified, one_task, task_of
from polypc_mmdet3d.deploy.export import export
from polypc_mmdet3d.engine.checkpoints import describe
from polypc_mmdet3d.io import Scan
from polypc_mmdet3d.io.ply import write_ply

# A child's peak memory would count what it shared with this process before it started its own program.
_COMMAND = (
    "from polypc_mmdet3d.cli import main; main(); print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
)


def run(report: Report, data: Path, repeats: int) -> None:
    path, rooms = _exported(data), task_of(one_task("seg", data), "seg").dataset("test")
    model, clouds = polypc_mmdet3d.load(path), [rooms[index].points for index in range(len(rooms))]
    room = sorted(clouds, key=len)[len(clouds) // 2]
    million = densified(room, 10**6)[0]
    side_by_side = [million + np.pad(np.ptp(million[:, :2], axis=0) * place, (0, 4)) for place in np.ndindex(5, 2)]
    scans = {"as stored": room, "1 million": million}
    scans |= {"10 million, one room": densified(room, 10**7)[0], "10 million, ten rooms": np.vstack(side_by_side)}
    for name, points in scans.items():
        work = f"labelling a scan, {name}"
        report.add(work, "Poly-PC base", timed(partial(model.predict, points), 3) | {"points": len(points)})
        report.add(work, "polypc predict, with its files", _through_the_command(path, points))
        if len(points) <= 10**6:
            tried = fastest(_sliding(room[::8]))
            for setting in tried:
                report.add(work, peers.NAMES["seg"], timed(_sliding(points)[setting], 1, 0) | {"setting": setting})


def _exported(data: Path) -> Path:
    """Untrained, since weights do not change the time."""
    config = one_task("seg", data)
    model, task = MODELS.build(config.model), task_of(config, "seg")
    model.classes["seg"] = task.classes("train")
    torch.save({"polypc": describe(model), "state_dict": model.state_dict()}, SCRATCH / "seg.pth")
    config.load_from = str(SCRATCH / "seg.pth")
    architecture = nearest_subnet(model, "seg", task.kind.num_points, PAPERS_FLOPS["seg"])[0]
    export(config, SCRATCH / "seg.safetensors", choice={"seg": architecture.to_dict()})
    return SCRATCH / "seg.safetensors"


def _through_the_command(model: Path, points: np.ndarray) -> dict[str, int]:
    write_ply(SCRATCH / "scan.ply", Scan(points[:, :3], points[:, 3:] / 255), {}, {})
    start = time.perf_counter()
    printed = subprocess.check_output(
        [sys.executable, "-c", _COMMAND, "predict", model, SCRATCH / "scan.ply", "--out", SCRATCH]
    )
    return {"ms": round(1e3 * (time.perf_counter() - start)), "peak_mb": int(printed.split()[-1]) // 1024}


def _sliding(points: np.ndarray) -> dict:
    scene = torch.tensor(points / [1, 1, 1, 255, 255, 255], dtype=torch.float32, device=DEVICE)

    def prepared(model: torch.nn.Module, autocast: torch.autocast) -> partial:
        model = fuse_conv_bn(model.eval())

        @torch.no_grad()
        def work() -> object:
            with autocast:
                return model.slide_inference(scene, {}, False).argmax(0).cpu()

        return partial(work)

    return peers.under_each_setting("seg", prepared)
