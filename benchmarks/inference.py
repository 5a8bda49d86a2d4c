"""Prediction by a subnet with the FLOPs that the paper reports."""

from functools import partial
from pathlib import Path

from mmdet3d.registry import MODELS

from benchmarks import peers
from benchmarks.measure import DEVICE, Report, fastest, timed
from benchmarks.recipes import GROUP_SIZES, one_task, task_of
from polypc_mmdet3d.models.polypc import PolyPC
from polypc_mmdet3d.models.space import Architecture
from polypc_mmdet3d.seeding import generator

PAPERS_FLOPS = {"cls": 2.9e9, "seg": 1.0e9, "det": 6.1e9}


def run(report: Report, data: Path, repeats: int) -> None:
    for task, flops in PAPERS_FLOPS.items():
        config = one_task(task, data, groups=64 // GROUP_SIZES[task])
        model, source = MODELS.build(config.model).to(DEVICE), task_of(config, task)
        batch = source.training_batch(0, 0, range(source.groups)).to(DEVICE)
        architecture, counted = nearest_subnet(model, task, source.kind.num_points, flops)
        model.calibrate([batch.groups(0, 1)], task, architecture)
        for size, runs in (1, 3 * repeats), (64, max(2, repeats // 4)):
            work, points = f"inference, {task}, batch {size}", batch.points[:size]
            ours = timed(partial(model.subnet(task, architecture), points), runs)
            report.add(work, "Poly-PC base", ours | {"gflops": round(counted / 1e9, 2)})
            # Trying every setting on 64 scenes would take minutes on a CPU.
            for setting in fastest(peers.predictions(task, points[:4])):
                report.add(
                    work,
                    peers.NAMES[task],
                    timed(peers.predictions(task, points)[setting], runs) | {"setting": setting},
                )


def nearest_subnet(model: PolyPC, task: str, points: int, flops: float) -> tuple[Architecture, int]:
    drawn = (model.spaces[task].sample(generator(number)) for number in range(3000))
    return min(
        ((each, model.multiply_adds(task, each, points)) for each in drawn), key=lambda pair: abs(pair[1] - flops)
    )
