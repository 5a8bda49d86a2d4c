import json
import time
import warnings
from argparse import ArgumentParser
from itertools import product
from pathlib import Path

from mmengine.config import DictAction

from benchmarks.accuracy.runs import RUNS, configure, measure
from benchmarks.accuracy.summary import print_summary
from polypc_mmdet3d.files import write_json


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "python -m benchmarks.accuracy",
        description="Train and score these runs, passing over those that --out holds, then sum up all that it holds.",
    )
    parser.add_argument("runs", nargs="*", metavar="RUN", help=", ".join(RUNS))
    parser.add_argument("--scale", choices=["tiny", "base"], default="tiny")
    parser.add_argument("--data", type=Path, default=Path("data"), help="holds modelnet40 and s3dis, prepared")
    parser.add_argument("--out", type=Path, default=Path("work_dirs/accuracy"))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--areas", nargs="+", type=int, default=[5], help="of S3DIS, each the test set in turn")
    parser.add_argument("--tasks", nargs="+", choices=["cls", "seg", "det"], default=["cls", "seg", "det"])
    parser.add_argument("--search", action="store_true", help="also search, within the config's limit and with none")
    parser.add_argument("--tune", metavar="LABEL", help="validate on Area 4, and read no test set")
    parser.add_argument("--cfg-options", nargs="+", action=DictAction, default={})
    return parser


def main(arguments: list[str] | None = None) -> None:
    options = (parser := build_parser()).parse_args(arguments)
    if unknown := set(options.runs) - set(RUNS):
        parser.error(f"there is no run '{unknown.pop()}'")
    warnings.simplefilter("ignore")

    changes = {f"model.tasks.{task}.dataset.val_area": 4 for task in ("seg", "det") if options.tune}
    changes |= options.cfg_options | {f"model.tasks.{task}": None for task in {"cls", "seg", "det"} - {*options.tasks}}
    for run, area, seed in product(options.runs, options.areas, options.seeds):
        name = " ".join(filter(None, [options.scale, run, options.tune]))
        path = options.out / f"{name.replace(' ', '_')}.{'+'.join(options.tasks)}.area{area}.seed{seed}.json"
        if not path.exists():
            config, start = configure(run, options.scale, options.data, seed, area, changes), time.process_time()
            splits = ("val",) if options.tune else ("val", "test")
            subnets = measure(run, config, options.scale == "tiny", splits, options.search)
            seconds = round(time.process_time() - start)
            write_json(path, {"name": name, "area": area, "seed": seed, "cpu_seconds": seconds, "subnets": subnets})
    print_summary([json.loads(path.read_text()) for path in sorted(options.out.glob("*.json"))])


if __name__ == "__main__":
    main()
