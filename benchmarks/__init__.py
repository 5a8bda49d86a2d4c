"""Poly-PC timed beside its peers. Run `python -m benchmarks --help` in a clone."""

import polypc_mmdet3d.plugin  # noqa: F401
