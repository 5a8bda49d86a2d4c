"""A backend's parity test: outputs and gradients against the reference, on awkward sizes."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from polypc_mmdet3d.ops import reference
from polypc_mmdet3d.ops.layers.fused import FusedChain
from polypc_mmdet3d.ops.layers.norm import Mode, Norm
from polypc_mmdet3d.ops.layers.plain import PlainChain
from polypc_mmdet3d.ops.layers.rows import Balls

_TOLERANCES = {torch.float32: 1e-5, torch.bfloat16: 5e-2}
_CHAIN_TOLERANCES = {torch.float32: 1e-4, torch.bfloat16: 0.3}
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


@torch.inference_mode(False)
@torch.enable_grad()
def check_chain_parity(
    kernels: ModuleType, device: torch.device, dtype: torch.dtype, mode: Mode, seed: int = 0
) -> None:
    """Raise `AssertionError` if a fused chain's outputs, gradients or statistics differ from a plain fp32 one's."""
    results = zip(
        _run_chains(kernels, device, dtype, mode, seed),
        _run_chains(None, device, torch.float32, mode, seed),
        strict=True,
    )
    for number, (found, expected) in enumerate(results):
        error = (found - expected).norm() / expected.norm()
        if not error <= _CHAIN_TOLERANCES[dtype]:
            raise AssertionError(
                f"Result {number} of a fused chain, in {dtype} and {mode} mode, is off by {error:.1e}."
            )


def _run_chains(
    kernels: ModuleType | None, device: torch.device, dtype: torch.dtype, mode: Mode, seed: int
) -> list[Tensor]:
    """Use every kernel on two groups, with padded balls, empty balls and negative scales."""
    random = torch.Generator().manual_seed(seed)
    leaves: list[Tensor] = []
    statistics: list[Tensor] = []

    def leaf(*shape: int, scale: float = 1.0) -> Tensor:
        leaves.append((torch.randn(shape, generator=random) * scale).to(device).requires_grad_(mode == "train"))
        return leaves[-1]

    def layer(outputs: int, inputs: int) -> tuple[Tensor, Norm]:
        statistics.extend(torch.rand(2, outputs, generator=random).to(device) + 0.5)
        return leaf(outputs, inputs, scale=inputs**-0.5), Norm(
            leaf(outputs), leaf(outputs, scale=0.3), statistics[-2], statistics[-1], mode, 1
        )

    xyz, centres, terms = leaf(4, 90, 3), leaf(4, 19, 3), leaf(4, 90, 21).to(dtype)
    balls = Balls(xyz, centres, 1.2, reference.ball_query(xyz.detach(), centres.detach(), 1.2, 11))
    weight, norm = layer(21, 3)
    start = (terms, weight, balls, norm, 2)
    edges = (
        FusedChain.of_edges(kernels, *start, {} if mode == "predict" else None)
        if kernels
        else PlainChain.of_edges(*start)
    )
    outputs = [*edges.pooled_layer(*layer(70, 21))]
    outputs += edges.block(layer(9, 21), layer(21, 9)).block(layer(9, 21), layer(21, 9)).pooled_layer(*layer(33, 21))
    points = FusedChain.of_points(kernels, outputs[0], 2) if kernels else PlainChain(outputs[0], 2)
    points = points.block(layer(80, 70), layer(70, 80)).layer(*layer(16, 70), bias=torch.ones(16, device=device))
    other = (FusedChain.of_points(kernels, terms, 2) if kernels else PlainChain(terms, 2)).activated(layer(21, 1)[1])
    outputs += [other.tensor(), points.tensor(), points.linear(leaf(5, 16), leaf(5))]
    if mode == "train":
        loss = torch.stack([output.float().square().mean() for output in outputs]).sum()
        outputs += [each for each in torch.autograd.grad(loss, leaves, allow_unused=True) if each is not None]
    return [each.detach().float() for each in (*outputs, *statistics)]


@torch.enable_grad()
def _run(op: Any, arguments: tuple[Any, ...]) -> Any:
    output = op(*arguments)
    if not arguments[0].requires_grad:
        return output
    return output, torch.autograd.grad(output.square().sum(), arguments[0])
