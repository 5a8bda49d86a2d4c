"""`polypc search`."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from mmengine.config import Config
from mmengine.dist import is_main_process

from polypc_mmdet3d.cli.options import configure
from polypc_mmdet3d.models.polypc import learning_tasks
from polypc_mmdet3d.search import results
from polypc_mmdet3d.search.run import search
from polypc_mmdet3d.search.settings import COSTS
from polypc_mmdet3d.visualization.search import SEARCH_FOLDER


def run(options: Namespace) -> None:
    config = configure(options.config, options)
    config.load_from = options.checkpoint
    given = {key: getattr(options, key) for key in ("population", "generations", "seed", "total_params")}
    for cost in COSTS:
        for task, most in getattr(options, cost):
            given |= {
                f"limits.{name}.{cost}": most for name in ([task] if task else learning_tasks(config.model.tasks))
            }
    config.merge_from_dict({f"search_cfg.{key}": value for key, value in given.items() if value is not None})
    search_and_report(config)


def search_and_report(config: Config) -> Path:
    """Return the searched checkpoint."""
    winners = search(config, partial(print, flush=True))
    folder = Path(config.work_dir, SEARCH_FOLDER)
    if is_main_process():
        for task, each in winners.items():
            costs = f"{each.size.total:,} parameters, {each.flops:,} FLOPs"
            print(f"Chose for {task}: held-out score {each.score:.3f}, {costs}")
        print(f"Wrote {folder / results.CHECKPOINT}, and beside it {results.CONFIG}, candidates.csv and pareto.png")
    return folder / results.CHECKPOINT
