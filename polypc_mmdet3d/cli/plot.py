"""`polypc plot`."""

import json
from argparse import Namespace

from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.visualization.search import SEARCH_FOLDER, SUBNETS_FILE, draw_subnets
from polypc_mmdet3d.visualization.training import draw_losses, draw_priorities, read_log


def run(options: Namespace) -> None:
    log, subnets = read_log(options.work_dir), options.work_dir / SEARCH_FOLDER / SUBNETS_FILE
    if not log and not subnets.exists():
        raise UserError(f"'{options.work_dir}' holds no training log and no search. Give the --work-dir of either.")
    folder = options.work_dir / "plots"
    if log:
        print(f"Wrote {draw_losses(log, folder / 'losses.png')}")
        print(f"Wrote {draw_priorities(log, folder / 'priorities.png')}")
    if subnets.exists():
        print(f"Wrote {draw_subnets(json.loads(subnets.read_text()), folder / 'architectures.png')}")
    else:
        print("After `polypc search`, this also draws the searched architectures.")
