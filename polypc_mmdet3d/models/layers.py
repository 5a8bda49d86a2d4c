"""Channels-last layers that treat each group of a batch as if it ran alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from polypc_mmdet3d.models.geometry import Geometry
from polypc_mmdet3d.ops.chains import Chain, chain_of_edges, chain_of_points
from polypc_mmdet3d.ops.layers.memo import Memo
from polypc_mmdet3d.ops.layers.norm import Mode, Norm
from polypc_mmdet3d.ops.layers.rows import Balls


@dataclass(frozen=True)
class Context:
    """What a forward pass needs to know besides its architecture."""

    task: str
    mode: Mode = "predict"
    """`calibrate` differs from `predict` in the norms alone."""
    seeds: tuple[int, ...] = (0,)
    """One for each group in the batch."""
    dtype: torch.dtype = torch.float32
    """Of features. Coordinates, statistics and losses are always fp32."""
    calibrated_groups: int = 0
    """How many groups the norms have averaged before this batch."""
    fused: bool = True
    memo: Memo = None

    @property
    def groups(self) -> int:
        return len(self.seeds)

    def points(self, features: Tensor) -> Chain:
        return chain_of_points(features, self.groups, self.fused, self.memo)

    def edges(self, terms: Tensor, offset_weight: Tensor, balls: Balls, norm: Norm) -> Chain:
        return chain_of_edges(terms, offset_weight, balls, norm, self.groups, self.fused, self.memo)

    def norm(self, module: Any) -> Norm:
        """From one of torch's batch norms."""
        return Norm(
            module.weight, module.bias, module.running_mean, module.running_var, self.mode, self.calibrated_groups
        )

    def activated(self, features: Tensor, module: nn.Module) -> Chain:
        """Start from features that still lack their norm and ReLU."""
        return self.points(features).activated(self.norm(module))


class Level(NamedTuple):
    """The features (B, N, C) after the stem or a stage, on the points that `geometry` names by `centres`."""

    geometry: Geometry
    centres: int | None
    features: Chain

    @property
    def xyz(self) -> Tensor:
        return self.geometry.points(self.centres)


class Usage(NamedTuple):
    """An architecture uses `parameter[:rows, :columns]`."""

    parameter: nn.Parameter
    rows: int
    columns: int

    @property
    def part(self) -> Tensor:
        whole = self.parameter.shape == (self.rows, self.columns)  # Slicing would cost two more steps in backward.
        return self.parameter if whole else self.parameter.view(len(self.parameter), -1)[: self.rows, : self.columns]


def dropout(features: Tensor, rate: float, context: Context, layer: int = 0) -> Tensor:
    """Each group draws its mask from its own seed and the number of the `layer`."""
    if context.mode != "train" or not rate:
        return features
    size = features.numel() // context.groups
    draws = torch.empty(context.groups, (size + 3) // 4, dtype=torch.int64, device=features.device)
    for seed, row in zip(context.seeds, draws, strict=True):
        row.random_(-(2**63), None, generator=torch.Generator(features.device).manual_seed(seed ^ layer))
    # A draw is cut in four, since drawing is the slow part on a CPU.
    kept = draws.view(torch.int16)[:, :size] >= round(rate * 2**16) - 2**15
    return features * kept.view(features.shape).to(features.dtype).div_(1 - rate)


class MLP(nn.Module):
    """Linear, norm and ReLU, repeated through `widths`, the input's first."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.linears = nn.ModuleList(nn.Linear(*pair, bias=False) for pair in pairwise(widths))
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for width in widths[1:])

    def forward(self, features: Chain, context: Context) -> Chain:
        for layer, norm in zip(self.linears, self.norms, strict=True):
            features = features.layer(layer.get_parameter("weight"), context.norm(norm))
        return features


class SlicedLinear(nn.Module):
    """A private linear map that reads features of any width up to `most_inputs`."""

    def __init__(self, most_inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(initial_weight(outputs, most_inputs, fan_in=most_inputs))

    def forward(self, features: Chain) -> Tensor:
        return features.linear(self.weight[:, : features.shape[-1]])

    def usage(self, inputs: int) -> Iterator[Usage]:
        yield Usage(self.weight, len(self.weight), inputs)


def weight_count(*modules: nn.Module) -> int:
    """The multiply-adds that these modules' linear maps spend on one row."""
    return sum(each.numel() for module in modules for each in module.parameters() if each.ndim > 1)


def initial_weight(rows: int, columns: int, fan_in: int) -> Tensor:
    """As `nn.Linear` draws it."""
    return torch.empty(rows, columns).uniform_(-(fan_in**-0.5), fan_in**-0.5)
