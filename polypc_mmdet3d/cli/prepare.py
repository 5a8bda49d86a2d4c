"""`polypc prepare`."""

import shlex
import sys
from argparse import Namespace
from dataclasses import fields
from pathlib import Path

from mmengine.config import Config

from polypc_mmdet3d.datasets.prepare.conversion import is_prepared, prepare
from polypc_mmdet3d.datasets.prepare.plan import Options, Plan
from polypc_mmdet3d.datasets.prepare.sources import find_plans
from polypc_mmdet3d.engine.config import find_config, load_config
from polypc_mmdet3d.engine.own_task import task_name, write_task_config
from polypc_mmdet3d.engine.runs import open_model
from polypc_mmdet3d.errors import UserError, check_count, printable
from polypc_mmdet3d.machine import usable_cores


def run(options: Namespace) -> None:
    settings = Options(**{field.name: getattr(options, field.name) for field in fields(Options)})
    check_count(workers := usable_cores() if options.workers is None else options.workers, "--workers")
    plans = _named([plan for folder in options.source for plan in find_plans(folder, settings)], options)
    trained = _trained_model(plans, *options.add_to) if options.add_to else None
    were_done = [is_prepared(plan, options.out / plan.name, settings) for plan in plans]
    for plan, was_done in zip(plans, were_done, strict=True):
        folder = options.out / plan.name
        record = prepare(plan, folder, settings, workers, options.skip_unreadable)
        for note in record["notes"]:
            print(printable(f"Warning for {plan.name}: {note}"), file=sys.stderr)
        what = f"{folder}{f' ({plan.variant})' if plan.variant else ''}"
        sizes = "{train:,} items to train on, {val:,} held out and {test:,} to test on".format(**record["sizes"])
        print(printable(f"{what} is up to date: {sizes}." if was_done else f"Wrote {what}: {sizes}."))
        if trained or (plan.is_own and not (was_done and folder.with_name(f"{folder.name}.py").exists())):
            config = shlex.quote(str(write_task_config(folder, trained)))
            print(printable(f"Wrote the config of the task '{task_name(plan.name)}'. Next: polypc train {config}"))


def _named(plans: list[Plan], options: Namespace) -> list[Plan]:
    if options.name:
        if Path(options.name).name != options.name or options.name.startswith("."):
            raise UserError(f"--name must be a plain folder name, but is '{options.name}'.")
        plans = [plan._replace(name=options.name) for plan in plans]
    names = [plan.name for plan in plans]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise UserError(f"Two data sets would both become '{options.out / twice}'. Prepare each with its own --name.")
    if options.variant and not any(str(plan.variant).lower() == options.variant.lower() for plan in plans):
        raise UserError("--variant is for ScanObjectNN and raw SUN RGB-D, and neither was found. Leave it out.")
    return plans


def _trained_model(plans: list[Plan], config_file: str, checkpoint: str) -> Config:
    if len(plans) > 1 or not (plans[0].is_own or plans[0].name in ("modelnet40", "scanobjectnn")):
        raise UserError("--add-to takes one folder: of shapes, of labelled scans, or of scans with boxes.")
    config = load_config(find_config(config_file), {"load_from": checkpoint, "resume": False})
    if (name := task_name(plans[0].name)) in open_model(config)[1]:
        raise UserError(f"The model already has a task '{name}'. Give the new one another --name.")
    return config
