"""Poly-PC for MMDetection3D. Import `polypc_mmdet3d.plugin` to register its components."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import os

    import torch

    from polypc_mmdet3d.deploy.model import Model

__version__ = "0.2.0"


def load(path: "str | os.PathLike[str]", device: "str | torch.device | None" = None) -> "Model":
    """Open a file that `polypc export` wrote, on `device` or else on a GPU if there is one."""
    from polypc_mmdet3d.deploy.model import load_model

    return load_model(path, device)
