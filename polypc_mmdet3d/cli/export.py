"""`polypc export`."""

from argparse import Namespace
from pathlib import Path

from polypc_mmdet3d.cli.options import configure
from polypc_mmdet3d.cli.report import print_sizes
from polypc_mmdet3d.deploy.export import export
from polypc_mmdet3d.errors import UserError

MODEL_FILE = "model.safetensors"


def run(options: Namespace) -> None:
    config = configure(options.config, options)
    config.load_from = options.checkpoint
    path = options.out or Path(config.work_dir, MODEL_FILE)
    if path.suffix != ".safetensors":
        raise UserError(f"--out must name a .safetensors file, but is '{path}'.")
    replaces = path.exists()
    model = export(config, path, options.tasks, options.arch)
    if replaces:
        print(f"Replaced the earlier {path}")
    print_sizes(model, path)
    if options.onnx:
        from polypc_mmdet3d.deploy.onnx_export import export_onnx  # Its libraries take seconds to import.

        for task in model.tasks:
            export_onnx(model, task, path.with_suffix(f".{task}.onnx"))
            print(f"Wrote {path.with_suffix(f'.{task}.onnx')}")
