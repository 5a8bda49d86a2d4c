"""`polypc prepare`."""

from argparse import Namespace

from polypc_mmdet3d.datasets.prepare.sources import find_sources, prepare
from polypc_mmdet3d.errors import UserError


def run(options: Namespace) -> None:
    sources = [source for folder in options.source for source in find_sources(folder)]
    for source in sources:
        destination = options.out / source.name
        if sum(other.name == source.name for other in sources) > 1:
            raise UserError(f"Two data sets would both become '{destination}'. Prepare them with different --out.")
        if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
            raise UserError(f"'{destination}' exists, and is left as it is. Remove it, or give another --out.")
    for source in sources:
        trained, held_out = prepare(source, options.out / source.name, options.held_out, options.seed)
        print(f"Wrote {options.out / source.name}: {trained} items to train on and {held_out} held out.")
