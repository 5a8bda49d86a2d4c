"""Poly-PC for MMDetection3D. Import `polypc_mmdet3d.plugin` to register its components."""

__version__ = "0.1.0"
