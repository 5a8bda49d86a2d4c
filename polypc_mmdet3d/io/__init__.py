"""Users' point-cloud files. Nothing here imports torch."""

from polypc_mmdet3d.io.reading import SUFFIXES, find_clouds, read_cloud
from polypc_mmdet3d.io.scan import MOST_POINTS, Scan

__all__ = ["MOST_POINTS", "SUFFIXES", "Scan", "find_clouds", "read_cloud"]
