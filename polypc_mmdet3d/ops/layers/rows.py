"""What the rows of a fused chain's tensors stand for."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

LANES = 16
"""Fused tensors are padded with zero channels to a multiple of this."""


@dataclass(frozen=True)
class Rows:
    """Segments of consecutive rows. Each group of the batch is the same number of whole segments."""

    starts: Tensor
    """(S + 1,) int64."""
    size: int
    """Rows in a segment, counting repeats."""
    length: int
    """Rows to allocate."""
    repeats: Tensor | None = None
    """(length,) fp32: how many times each row counts."""
    plans: dict[str, Any] = field(default_factory=dict)
    """Where a backend keeps how it shares these rows out."""

    @property
    def segments(self) -> int:
        return len(self.starts) - 1


@dataclass(frozen=True)
class Balls:
    """`index` (B, M, k) is what `ball_query` found among `xyz` (B, N, 3) within `radius` of `centres` (B, M, 3)."""

    xyz: Tensor
    centres: Tensor
    radius: float
    index: Tensor

    @cached_property
    def starts(self) -> Tensor:
        """(B M + 1,): where each ball's distinct edges start. Padding repeats a ball's first edge."""
        return functional.pad(
            ((self.index != self.index[..., :1]).sum(-1, dtype=torch.int32) + 1).flatten().cumsum(0), (1, 0)
        )

    @cached_property
    def rows(self) -> Rows:
        """The distinct edges, with a segment for each cloud."""
        _, count, k = self.index.shape
        # Reading the true number would stall a GPU, so there the bound is allocated and the tail is never touched.
        length = int(self.starts[-1]) if self.index.is_cpu else self.index.numel()
        repeats = self.xyz.new_ones(length).scatter_(0, self.starts[:-1], (k + 1 - self.starts.diff()).float())
        return Rows(self.starts[::count].contiguous(), count * k, length, repeats)


def padded(width: int) -> int:
    return -(-width // LANES) * LANES


def pad_channels(values: Tensor) -> Tensor:
    missing = -values.shape[-1] % LANES
    return (functional.pad(values, (0, missing)) if missing else values).contiguous()
