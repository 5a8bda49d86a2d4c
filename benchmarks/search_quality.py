"""What a search is worth: `python -m benchmarks.search_quality CONFIG CHECKPOINT WORK_DIR [POPULATION GENERATIONS]`.

It runs a search and a random search of as many candidates, and only then scores the results on the test sets.
"""

import csv
import sys
from pathlib import Path

from scipy.stats import spearmanr

from polypc_mmdet3d.engine.config import load_config
from polypc_mmdet3d.engine.runs import open_model
from polypc_mmdet3d.machine import default_device
from polypc_mmdet3d.models.sizes import Sizes
from polypc_mmdet3d.search.run import search
from polypc_mmdet3d.search.scoring import Scorer
from polypc_mmdet3d.search.settings import Settings
from polypc_mmdet3d.seeding import generator

RANKED = 30


def main(path: str, checkpoint: str, work_dir: str, population: str = "50", generations: str = "20") -> None:
    searches = {
        "searched": (Path(work_dir), dict(population=int(population), generations=int(generations))),
        "best random": (Path(work_dir, "random"), dict(population=int(population) * int(generations), generations=1)),
    }
    winners = {
        name: search(load_config(path, {"load_from": checkpoint, "work_dir": str(folder), "search_cfg": settings}))
        for name, (folder, settings) in searches.items()
    }
    model, tasks = open_model(load_config(path, {"load_from": checkpoint}))
    sizes, table = Sizes(model.to(default_device())), csv.writer(sys.stdout)
    table.writerow(["task", "subnet", "parameters", "held out", "test"])
    for name, task in tasks.items():
        space, scorers = model.spaces[name], [Scorer(model, task, Settings(), split) for split in ("val", "test")]
        subnets = {"smallest": space.smallest, "largest": space.largest}
        for label, subnet in (subnets | {label: each[name].architecture for label, each in winners.items()}).items():
            table.writerow(
                [name, label, sizes.of(name, subnet).total, *(f"{each.score(subnet):.4f}" for each in scorers)]
            )
        drawn = [space.sample(generator("ranking", number)) for number in range(RANKED)]
        held_out, test = ([each.score(subnet) for subnet in drawn] for each in scorers)
        print(
            f"{name}: Spearman's rho {spearmanr(held_out, test).statistic:.2f} over {RANKED} random subnets, "
            f"whose test scores run from {min(test):.4f} to {max(test):.4f}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
