import importlib
import json
import subprocess
import sys
import tempfile
import time
import warnings
from argparse import SUPPRESS, ArgumentParser
from pathlib import Path

SECTIONS = ("steps", "inference", "scans", "ops", "loaders", "metric", "training", "search")


def main() -> None:
    parser = ArgumentParser(
        "python -m benchmarks", description="Time Poly-PC beside its peers, on a GPU if there is one."
    )
    parser.add_argument("--data", type=Path, default=Path("data"), help="holds modelnet40, s3dis and sunrgbd, prepared")
    parser.add_argument("--out", type=Path, default=Path("work_dirs/benchmark.json"))
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--repeats", type=int, default=12, help="timed runs of each contender")
    parser.add_argument("--section", help=SUPPRESS)
    options = parser.parse_args()
    options.data = options.data.resolve()
    warnings.simplefilter("ignore")

    if options.section:
        from benchmarks.measure import Report

        report = Report(options.out)
        importlib.import_module(f"benchmarks.{options.section}").run(report, options.data, options.repeats)
        return

    # Each section has its own process, so that none inherits another's heap, and a failure loses no other figure.
    started, results = time.time(), {"rows": [], "failed": []}
    options.out.parent.mkdir(parents=True, exist_ok=True)
    for section in options.only:
        with tempfile.TemporaryDirectory() as folder:
            part = Path(folder, "part.json")
            flags = ["--section", section, "--out", part, "--data", options.data, "--repeats", str(options.repeats)]
            if subprocess.run([sys.executable, "-m", "benchmarks", *flags]).returncode:
                results["failed"].append(section)
            if part.exists():
                found = json.loads(part.read_text())
                results |= found | {"rows": results["rows"] + found["rows"]}
        options.out.write_text(json.dumps(results | {"seconds": round(time.time() - started)}, indent=1) + "\n")
    print(f"Wrote {options.out}")
    sys.exit(bool(results["failed"]))


main()
