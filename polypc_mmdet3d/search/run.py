"""A whole search, as the command starts it."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from mmengine.config import Config
from mmengine.dist import barrier, is_main_process

from polypc_mmdet3d.engine.architectures import choose_architectures
from polypc_mmdet3d.engine.runs import check_data, open_model
from polypc_mmdet3d.engine.work_dirs import writing_to
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.machine import default_device
from polypc_mmdet3d.models.sizes import Sizes
from polypc_mmdet3d.search import results
from polypc_mmdet3d.search.journal import Journal
from polypc_mmdet3d.search.scoring import Scorer
from polypc_mmdet3d.search.selection import Candidate, best_first, best_together
from polypc_mmdet3d.search.settings import Settings
from polypc_mmdet3d.search.task_search import TaskSearch
from polypc_mmdet3d.tasks.task import Task
from polypc_mmdet3d.visualization.search import SEARCH_FOLDER

_SECONDS_BETWEEN_REPORTS = 5


def search(config: Config, say: Callable[[str], None] = print) -> dict[str, Candidate]:
    """Search the checkpoint `config.load_from` for every task that is not frozen, into `WORK_DIR/search`."""
    config.resume = False
    model, tasks = open_model(config)
    settings = Settings.from_config(config.to_dict().get("search_cfg", {}), model.learning)
    for name in model.learning:
        if tasks[name].train_split in ("val", "trainval"):
            raise UserError(
                f"{name} has trained on its held-out split, so a search has nothing to score on. Train on 'train'."
            )
        check_data(config, model, tasks[name], "val")
    sizes, least = Sizes(model), choose_architectures("smallest", model)
    if settings.total_params is not None and (total := sizes.together(least).total) > settings.total_params:
        raise UserError(
            f"No subnets store {settings.total_params:,.10g} parameters or fewer. The least possible is {total:,}."
        )

    with writing_to(folder := Path(config.work_dir, SEARCH_FOLDER), config):
        return _search(folder, config, tasks, sizes, settings, say)


def _search(
    folder: Path, config: Config, tasks: dict[str, Task], sizes: Sizes, settings: Settings, say: Callable[[str], None]
) -> dict[str, Candidate]:
    model, least = sizes.model, choose_architectures("smallest", sizes.model)
    entries = config.to_dict()["model"]["tasks"]
    journal = Journal(folder / "journal.json", model, settings, {name: entries[name] for name in model.learning})
    model.to(default_device())
    searches, statistics = {}, [buffer.clone() for buffer in model.buffers()]
    for name in model.learning:
        others = sizes.together({other: each for other, each in least.items() if other != name})
        searches[name] = TaskSearch(Scorer(model, tasks[name], settings), sizes, others, journal)
        searches[name].check_limits()

    candidates = {}
    for name, each in searches.items():
        candidates[name] = each.run(partial(_Progress(say, settings), name, each.scorer.score_name))
        each.scorer.release()
    if settings.total_params is None:
        winners = {name: best_first(scored)[0] for name, scored in candidates.items()}
    else:
        frozen = sizes.together({name: each for name, each in least.items() if name not in searches})
        winners = best_together(candidates, frozen, settings.total_params)
    if is_main_process():
        # Wider candidates have left statistics in channels that a winner does not use, and a resumed search has not.
        torch._foreach_copy_(list(model.buffers()), statistics)
        for name, winner in winners.items():
            searches[name].scorer.calibrate(winner.architecture)
            model.searched.add(name)
        score_names = {name: each.scorer.score_name for name, each in searches.items()}
        results.write(folder, config, sizes, candidates, winners, score_names)
    barrier()
    return winners


class _Progress:
    def __init__(self, say: Callable[[str], None], settings: Settings) -> None:
        self.say, self.total = say, settings.population * settings.generations
        self.started = self.reported = time.monotonic()

    def __call__(self, task: str, score_name: str, done: int, best: float) -> None:
        now = time.monotonic()
        if is_main_process() and (done == self.total or now - self.reported > _SECONDS_BETWEEN_REPORTS):
            self.reported, left = now, (now - self.started) * (self.total / done - 1)
            self.say(
                f"Searching {task}: {done}/{self.total} candidates, best {score_name} {best:.3f}, {left:.0f} s left"
            )
