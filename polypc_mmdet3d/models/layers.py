"""Channels-last layers that treat each group of a batch as if it ran alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from polypc_mmdet3d import ops


@dataclass(frozen=True)
class Context:
    """What a forward pass needs to know besides its architecture."""

    task: str
    mode: Literal["train", "calibrate", "predict"] = "predict"
    """`calibrate` is `predict` with norms that use the batch's statistics and average them into their own."""
    seeds: tuple[int, ...] = (0,)
    """One for each group in the batch."""
    dtype: torch.dtype = torch.float32
    """Of features. Coordinates, statistics and losses are always fp32."""
    calibrated_groups: int = 0
    """How many groups the norms have averaged before this batch."""

    @property
    def groups(self) -> int:
        return len(self.seeds)


class Level(NamedTuple):
    """Points (B, N, 3) and their features (B, N, C), after the stem or a stage."""

    xyz: Tensor
    features: Tensor


class Usage(NamedTuple):
    """An architecture uses `parameter[:rows, :columns]`."""

    parameter: nn.Parameter
    rows: int
    columns: int


class NormState(NamedTuple):
    weight: Tensor
    bias: Tensor
    running_mean: Tensor
    running_var: Tensor


def linear(features: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Apply fp32 weights in the features' precision."""
    return functional.linear(features, weight.to(features.dtype), None if bias is None else bias.to(features.dtype))


def normalise(features: Tensor, norm: NormState | nn.Module, context: Context) -> Tensor:
    """Batch norm over all but the last axis, with each group's own statistics. Training stores none."""
    rows = features.flatten(0, -2)
    stored = (None, None) if context.mode == "train" else (norm.running_mean, norm.running_var)
    live = context.mode != "predict"
    parts = [
        functional.batch_norm(part, *stored, norm.weight, norm.bias, live, momentum=1 / count)  # type: ignore[arg-type]
        for count, part in enumerate(_by_group(rows, context) if live else [rows], context.calibrated_groups + 1)
    ]
    return _joined(parts).view_as(features)


def dropout(features: Tensor, rate: float, context: Context, layer: int = 0) -> Tensor:
    """Each group draws its mask from its own seed and the number of the `layer`."""
    if context.mode != "train" or not rate:
        return features
    draws = [
        torch.rand(part.shape, generator=torch.Generator(part.device).manual_seed(seed ^ layer), device=part.device)
        for seed, part in zip(context.seeds, _by_group(features, context), strict=True)
    ]
    return features * (_joined(draws) >= rate) / (1 - rate)


def edge_terms(
    point_terms: Tensor, offset_weight: Tensor, xyz: Tensor, centres: Tensor, radius: float, neighbours: int
) -> Tensor:
    """Apply a linear map to [f_j; (p_j - p_i) / r] on every edge, as (B, M, k, C).

    The map's feature columns come applied, once for each point, as `point_terms` (B, N, C).
    """
    index = ops.ball_query(xyz, centres, radius, neighbours)
    offsets = (ops.group_points(xyz, index) - centres[:, :, None]) / radius
    terms = ops.group_points(point_terms, index)
    summed = torch.addmm(terms.flatten(0, 2), offsets.flatten(0, 2).to(terms.dtype), offset_weight.T.to(terms.dtype))
    return summed.view_as(terms)


def max_over_neighbours(edges: Tensor) -> Tensor:
    """(B, M, k, C) to (B, M, C). Pooling has a channels-last kernel, several times faster than `max` on a CPU."""
    return functional.max_pool2d(edges.permute(0, 3, 1, 2), (1, edges.shape[2])).permute(0, 2, 3, 1).squeeze(2)


class MLP(nn.Module):
    """Linear, norm and ReLU, repeated through `widths`, the input's first."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.linears = nn.ModuleList(nn.Linear(*pair, bias=False) for pair in pairwise(widths))
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for width in widths[1:])

    def forward(self, features: Tensor, context: Context) -> Tensor:
        for layer, norm in zip(self.linears, self.norms, strict=True):
            features = normalise(linear(features, layer.weight), norm, context).relu_()  # type: ignore[arg-type]
        return features


class SlicedLinear(nn.Module):
    """A private linear map that reads features of any width up to `most_inputs`."""

    def __init__(self, most_inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(initial_weight(outputs, most_inputs, fan_in=most_inputs))

    def forward(self, features: Tensor) -> Tensor:
        return linear(features, self.weight[:, : features.shape[-1]])

    def usage(self, inputs: int) -> Iterator[Usage]:
        yield Usage(self.weight, len(self.weight), inputs)


def initial_weight(rows: int, columns: int, fan_in: int) -> Tensor:
    """As `nn.Linear` draws it."""
    return torch.empty(rows, columns).uniform_(-(fan_in**-0.5), fan_in**-0.5)


def _by_group(values: Tensor, context: Context) -> Sequence[Tensor]:
    return values.chunk(context.groups) if context.groups > 1 else [values]


def _joined(parts: list[Tensor]) -> Tensor:
    return torch.cat(parts) if len(parts) > 1 else parts[0]
