"""Samples and neighbours of a batch of clouds. They need no weights, so architectures can share them."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from polypc_mmdet3d import ops
from polypc_mmdet3d.ops.layers.rows import Balls


class Geometry:
    """Remembers what it has computed. A set of points is named by its number of centres, or None for the cloud."""

    def __init__(self, xyz: Tensor) -> None:
        self.xyz = xyz.contiguous()
        self._sampled, self._rows = self.xyz[:, :0], torch.zeros(0)
        self._known: dict[tuple[Any, ...], Any] = {}

    def points(self, centres: int | None) -> Tensor:
        """Sampling a cloud that is in sampling order gives its own prefix, so one call serves every stage."""
        if centres is None:
            return self.xyz
        if centres > self._sampled.shape[1]:
            self._rows = ops.furthest_point_sample(self.xyz, centres)
            self._sampled = ops.group_points(self.xyz, self._rows)
        return self._sampled[:, :centres]

    def rows(self, centres: int | None) -> Tensor:
        """Where those points are in the cloud."""
        batch, count, _ = self.points(centres).shape
        return (torch.arange(count, device=self.xyz.device).expand(batch, -1) if centres is None else self._rows)[
            :, :count
        ].long()

    def balls(self, among: int | None, centres: int, radius: float, k: int) -> Balls:
        def query() -> Balls:
            xyz, middles = self.points(among), self.points(centres)
            return Balls(xyz, middles, radius, ops.ball_query(xyz, middles, radius, k))

        return self._remembered(("balls", among, centres, radius, k), query)

    def interpolation(self, fine: int | None, coarse: int | None) -> tuple[Tensor, Tensor]:
        """Return the index and weights for `three_interpolate`."""

        def weigh() -> tuple[Tensor, Tensor]:
            distances, index = ops.three_nn(self.points(fine), self.points(coarse))
            closeness = 1 / (1e8 * distances + 1)  # As 1 / (d + 1e-8), which ONNX's optimiser would take for 1 / d.
            return index, closeness / closeness.sum(-1, keepdim=True)

        return self._remembered(("interpolation", fine, coarse), weigh)

    @property
    def nbytes(self) -> int:
        """Roughly what the remembered balls hold."""
        return sum(2 * known.index.nbytes for known in self._known.values() if isinstance(known, Balls))

    def forget_balls(self) -> None:
        self._known = {key: known for key, known in self._known.items() if not isinstance(known, Balls)}

    def _remembered(self, key: tuple[Any, ...], compute: Callable[[], Any]) -> Any:
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]


class Clouds:
    """The network's input, (B, N, C) in whole groups, with its geometry. Keeping one saves computing that again."""

    def __init__(self, points: Tensor, groups: int = 1) -> None:
        self.points, self.groups, self.geometry = points, groups, Geometry(points[..., :3])
