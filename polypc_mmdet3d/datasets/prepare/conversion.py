"""Carrying out a plan: in parallel, resumably, and so that the prepared folder appears only once it is whole."""

import hashlib
import json
import multiprocessing
import os
import shutil
import signal
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import closing, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from rich.markup import escape
from rich.progress import track

from polypc_mmdet3d.datasets.folders import read_record, write_record
from polypc_mmdet3d.datasets.prepare.plan import Found, Item, Options, Plan
from polypc_mmdet3d.datasets.splits import record_held_out
from polypc_mmdet3d.errors import UserError, printable
from polypc_mmdet3d.files import exclusive


def is_prepared(plan: Plan, destination: Path, options: Options) -> bool:
    """Say if `destination` holds this very conversion. One that holds anything else is refused."""
    if destination.resolve().is_relative_to(plan.source.resolve()):
        raise UserError(f"'{destination}' lies inside '{plan.source}', which is only ever read. Give another --out.")
    if not destination.exists() or (destination.is_dir() and not any(destination.iterdir())):
        return False
    if read_record(destination).get("digest") != _digest(_stamps(plan, options)):
        raise UserError(f"'{destination}' exists, and is left as it is. Remove it, or give another --out or --name.")
    return True


def prepare(plan: Plan, destination: Path, options: Options, workers: int, skip_unreadable: bool) -> dict[str, Any]:
    """Return the prepared folder's record."""
    work, stamps = destination.with_name(f".partial.{destination.name}"), _stamps(plan, options)
    with exclusive(work):
        if not is_prepared(plan, destination, options):
            found = _convert(plan, work, stamps, workers)
            failures = [each["error"] for each in found.values() if "error" in each]
            if failures and (not skip_unreadable or len(failures) == len(found)):
                raise UserError(
                    f"{len(failures)} of the {len(found)} items in '{plan.source}' cannot be read:\n  "
                    + "\n  ".join(failures)
                    + "\nMend or remove them, or add --skip-unreadable, and run this again. The others are not redone."
                )
            found = {name: each for name, each in found.items() if "error" not in each}
            _finish(plan, work / "prepared", options, found, failures, _digest(stamps))
            (work / "prepared").rename(destination)
    shutil.rmtree(work, ignore_errors=True)
    return read_record(destination)


def _convert(plan: Plan, work: Path, stamps: Mapping[str, str], workers: int) -> dict[str, Found]:
    (work / "prepared").mkdir(exist_ok=True)
    with (work / "journal").open("a+", buffering=1) as journal:
        journal.seek(0)
        latest = {}
        for line in journal:
            with suppress(ValueError):  # A line that a kill cut short.
                name, *entry = json.loads(line)
                latest[name] = entry
        found = {name: each for name, (stamp, each) in latest.items() if stamps.get(name) == stamp and each}
        left = {name: item for name, item in plan.items.items() if name not in found}
        # Their files are about to be overwritten, so what an earlier run found of them must no longer count.
        journal.write("\n" + "".join(json.dumps([name, "", None]) + "\n" for name in left if name in latest))
        with closing(_results(list(left.values()), work / "prepared", workers)) as results:  # type: ignore[type-var]
            next(results)
            for name, each in track(zip(left, results, strict=True), escape(printable(plan.name)), len(left)):
                found[name] = each
                if "error" not in each:
                    journal.write(json.dumps([name, stamps[name], each]) + "\n")
    return {name: found[name] for name in plan.items}


def _results(items: list[Item], folder: Path, workers: int) -> Iterator[Found]:
    """Yields once before the results, so that the workers are forked before the progress bar starts its thread."""
    workers = min(workers, len(items))
    if workers < 2:
        yield {}
        yield from map(partial(_try, folder), items)
        return
    pool = ProcessPoolExecutor(workers, initializer=_follow_parent)
    try:
        results = pool.map(partial(_try, folder), items, chunksize=1 + min(31, len(items) // (32 * workers)))
        yield {}
        yield from results
    except BrokenProcessPool:
        raise UserError(
            "A worker was killed, perhaps for want of memory. Run this again with fewer --workers."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _try(folder: Path, item: Item) -> Found:
    try:
        return item.convert(folder)
    except UserError as error:
        return {"error": str(error)}


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and ends with it even if that is killed."""

    def wait() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=wait, daemon=True).start()


def _finish(
    plan: Plan, folder: Path, options: Options, found: Mapping[str, Found], failures: list[str], digest: str
) -> None:
    contents = plan.finish(folder, found)
    held_out = record_held_out(folder, contents.strata, options.held_out, options.seed, contents.held_out)
    notes = [note for each in found.values() for note in each.get("notes", [])]
    notes += [*contents.notes, *(f"Left out: {failure}" for failure in failures)]
    if plan.official_sizes not in (None, (len(contents.strata), contents.tested)):
        notes.append(
            f"It has {len(contents.strata):,} training and {contents.tested:,} test items, and the official release "
            "has {:,} and {:,}. Scores on it cannot be compared with published ones.".format(*plan.official_sizes or ())
        )
    sizes = {"train": len(contents.strata) - len(held_out), "val": len(held_out), "test": contents.tested}
    write_record(folder, {"variant": plan.variant, "sizes": sizes, "notes": notes, "digest": digest})


def _stamps(plan: Plan, options: Options) -> dict[str, str]:
    def state(path: Path) -> list[object]:
        return [path.name, *((status.st_size, status.st_mtime_ns) if path.exists() and (status := path.stat()) else ())]

    settings = asdict(options) | {"variant": plan.variant}
    return {name: _digest([settings, *map(state, item.files)]) for name, item in plan.items.items()}


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:24]
