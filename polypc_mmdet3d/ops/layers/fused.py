"""Chains on a backend's kernels. The methods are those of `PlainChain`."""

from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor

from polypc_mmdet3d.ops.layers.functions import Activate, Dense, Difference, PooledDense, Summed
from polypc_mmdet3d.ops.layers.memo import Memo, remembered
from polypc_mmdet3d.ops.layers.norm import Norm
from polypc_mmdet3d.ops.layers.rows import Balls, Rows, pad_channels


@dataclass(frozen=True)
class FusedChain:
    """The features are relu(values * scale + shift), which the next kernel applies as it reads them."""

    kernels: Any
    values: Tensor
    """(rows, padded channels)."""
    affine: Tensor | None
    """(groups, 2, padded channels), or None where `values` are the features."""
    shape: tuple[int, ...]
    """Of the features, as `PlainChain` would hold them."""
    rows: Rows
    groups: int
    memo: Memo = None
    balls: Balls | None = None

    @classmethod
    def of_points(cls, kernels: Any, features: Tensor, groups: int, memo: Memo = None) -> Self:
        values = pad_channels(features.flatten(0, -2))
        size = len(values) // groups
        rows = Rows(torch.arange(0, len(values) + 1, size, device=values.device), size, len(values))
        return cls(kernels, values, None, features.shape, rows, groups, memo)

    @classmethod
    def of_edges(
        cls,
        kernels: Any,
        terms: Tensor,
        offset_weight: Tensor,
        balls: Balls,
        norm: Norm,
        groups: int,
        memo: Memo = None,
    ) -> Self:
        # The map is linear, so an edge is a term of its point less a term of its centre. Both stay fp32.
        origin, weight = balls.centres[:, :1].detach(), pad_channels(offset_weight.T / balls.radius)
        of_points, of_centres = pad_channels(terms) + (balls.xyz - origin) @ weight, (balls.centres - origin) @ weight
        values, sums = Difference.apply(kernels, of_points, of_centres, balls, terms.dtype, norm.mode != "predict")
        chain = cls(kernels, values, None, (*balls.index.shape, terms.shape[-1]), balls.rows, groups, memo, balls)
        return replace(chain, affine=chain._fold(norm, sums))

    def activated(self, norm: Norm) -> Self:
        assert self.affine is None and self.balls is None
        live = norm.mode != "predict"
        values, sums = Summed.apply(self.kernels, self.values, self.rows) if live else (self.values, None)
        return replace(self, values=values, affine=self._fold(norm, sums))

    def linear(self, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        values, _ = Dense.apply(self.kernels, self.values, self.affine, self._laid_out(weight), self.rows, False)
        values = _unpadded(values, len(weight)).view(*self.shape[:-1], -1)
        return values if bias is None else values + bias.to(values.dtype)

    def layer(self, weight: Tensor, norm: Norm, bias: Tensor | None = None) -> Self:
        values, sums = Dense.apply(
            self.kernels, self.values, self.affine, self._laid_out(weight), self.rows, norm.mode != "predict"
        )
        return replace(self, values=values, affine=self._fold(norm, sums, bias), shape=(*self.shape[:-1], len(weight)))

    def block(self, inner: tuple[Tensor, Norm], outer: tuple[Tensor, Norm]) -> Self:
        change = self.layer(*inner).layer(*outer)
        values = Activate.apply(self.kernels, change.values, change.affine, self.values, self.affine, self.rows)
        return replace(self, values=values, affine=None)

    def pooled_layer(self, weight: Tensor, norm: Norm) -> tuple[Tensor, Tensor]:
        """Norm and ReLU are monotone, so they apply after pooling: to each ball's extreme, and to a sum of values."""
        sums, extremes, active_sums, active_counts = PooledDense.apply(
            self.kernels,
            self.values,
            self.affine,
            self._laid_out(weight),
            self.balls,
            norm.mode != "predict",
            self._affine_of(norm),
        )
        scale, shift = self._fold(norm, sums)[:, :, None].unbind(1)
        by_group, clouds, dtype = (len(scale), -1, scale.shape[-1]), self.shape[0], self.values.dtype
        greatest = torch.addcmul(shift, extremes.view(by_group), scale).relu_().view(clouds, self.shape[1], -1)
        total = active_sums.view(by_group) * scale + active_counts.view(by_group) * shift
        mean = total.view(clouds, -1) / self.rows.size
        return _unpadded(greatest, len(weight)).to(dtype), _unpadded(mean, len(weight)).to(dtype)

    def tensor(self) -> Tensor:
        values = self.values
        if self.affine is not None:
            values = Activate.apply(self.kernels, values, self.affine, None, None, self.rows)
        return _unpadded(values, self.shape[-1]).view(self.shape)

    def _fold(self, norm: Norm, sums: Tensor | None, bias: Tensor | None = None) -> Tensor:
        if norm.mode == "calibrate" and sums is not None:
            norm.record(self._moments(sums, norm), bias, self._group_size)
        return self._affine_of(norm, bias)(sums)

    def _affine_of(self, norm: Norm, bias: Tensor | None = None) -> Any:
        if norm.mode == "predict":
            return lambda _: remembered(self.memo, norm.mean, lambda: pad_channels(norm.affine(None, bias)))
        return lambda sums: pad_channels(norm.affine(self._moments(sums, norm), bias))

    def _laid_out(self, weight: Tensor) -> Tensor:
        """A weight that will be used again is kept as the kernels would arrange it."""
        if self.memo is None:
            return weight
        return remembered(self.memo, weight, lambda: self.kernels.laid_out(weight, self.values))

    def _moments(self, sums: Tensor, norm: Norm) -> Tensor:
        if len(sums) > self.groups:
            sums = sums.unflatten(0, (self.groups, -1)).sum(1)
        return _unpadded(sums, len(norm.weight)) / self._group_size

    @property
    def _group_size(self) -> int:
        return self.rows.size * self.rows.segments // self.groups


def _unpadded(values: Tensor, width: int) -> Tensor:
    return values if values.shape[-1] == width else values[..., :width]
