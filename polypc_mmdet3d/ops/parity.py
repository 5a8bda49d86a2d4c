"""A backend's parity test: outputs and gradients against the reference, on awkward sizes."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from polypc_mmdet3d.ops import reference

_TOLERANCES = {torch.float32: 1e-5, torch.bfloat16: 5e-2}
_CLOUD_SIZES = (70, 1003, 9001)


@torch.inference_mode(False)
def check_parity(backend: ModuleType, device: torch.device, seed: int = 0) -> None:
    """Raise `AssertionError` at the first op of `backend` that differs from the reference on `device`."""
    random = torch.Generator().manual_seed(seed)

    def uniform(*shape: int) -> Tensor:
        return torch.rand(shape, generator=random).to(device)

    def compare(op: str, *arguments: Any, tolerance: float = 1e-5) -> None:
        found, expected = (_run(getattr(module, op), arguments) for module in (backend, reference))
        torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance, msg=lambda text: f"{op}: {text}")

    for size in _CLOUD_SIZES:
        xyz, centres = uniform(2, size, 3), uniform(2, 37, 3) * 1.3
        compare("furthest_point_sample", xyz, 19)
        compare("ball_query", xyz, centres, 0.17, 12)
    compare("three_nn", centres, uniform(2, 301, 3))
    compare("points_in_boxes", uniform(2, 301, 3), uniform(2, 21, 7))
    index = (uniform(2, 45, 3) * 60).long()
    for dtype, tolerance in _TOLERANCES.items():
        features = uniform(2, 61, 75).to(dtype).requires_grad_()
        compare("group_points", features, index.flatten(1), tolerance=tolerance)
        compare("three_interpolate", features, index, uniform(2, 45, 3), tolerance=tolerance)


@torch.enable_grad()
def _run(op: Any, arguments: tuple[Any, ...]) -> Any:
    output = op(*arguments)
    if not arguments[0].requires_grad:
        return output
    return output, torch.autograd.grad(output.square().sum(), arguments[0])
