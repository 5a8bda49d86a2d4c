"""Chains in plain torch: the definition that the fused ones are held to."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor
from torch.nn import functional

from polypc_mmdet3d.ops.layers.norm import Norm
from polypc_mmdet3d.ops.layers.rows import Balls
from polypc_mmdet3d.ops.reference import group_points


@dataclass(frozen=True)
class PlainChain:
    """`features` are (B, ..., C) for points, and (B, M, k, C) for edges. Weights are fp32 and (outputs, inputs)."""

    features: Tensor
    groups: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.features.shape

    @classmethod
    def of_edges(cls, terms: Tensor, offset_weight: Tensor, balls: Balls, norm: Norm, groups: int) -> Self:
        def on_edges(values: Tensor) -> Tensor:
            return group_points(values, balls.index.flatten(1)).unflatten(1, balls.index.shape[1:])

        offsets = (on_edges(balls.xyz) - balls.centres[:, :, None]) / balls.radius
        edges = on_edges(terms) + cls(offsets.to(terms.dtype), groups).linear(offset_weight)
        return cls(edges, groups).activated(norm)

    def activated(self, norm: Norm) -> Self:
        """Norm and ReLU, for a chain just started on points."""
        return type(self)(norm.apply(self.features, self.groups).relu_(), self.groups)

    def linear(self, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        dtype = self.features.dtype
        return functional.linear(self.features, weight.to(dtype), None if bias is None else bias.to(dtype))

    def layer(self, weight: Tensor, norm: Norm, bias: Tensor | None = None) -> Self:
        return type(self)(self.linear(weight, bias), self.groups).activated(norm)

    def block(self, inner: tuple[Tensor, Norm], outer: tuple[Tensor, Norm]) -> Self:
        """Two layers, with the input added before the last ReLU."""
        weight, norm = outer
        change = norm.apply(self.layer(*inner).linear(weight), self.groups)
        return type(self)((self.features + change).relu_(), self.groups)

    def pooled_layer(self, weight: Tensor, norm: Norm) -> tuple[Tensor, Tensor]:
        """Return a layer's maximum over each ball, (B, M, C), and its mean over each cloud, (B, C)."""
        edges = self.layer(weight, norm).features
        return edges.amax(2), edges.mean((1, 2))

    def tensor(self) -> Tensor:
        return self.features
