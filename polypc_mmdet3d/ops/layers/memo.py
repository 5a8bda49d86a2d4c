"""Keeping what prediction derives from weights, for as long as they do not change."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from torch import Tensor

Memo = dict[Hashable, Any] | None
"""None keeps nothing."""
Kept = TypeVar("Kept")


def remembered(memo: Memo, source: Tensor | Hashable, derive: Callable[[], Kept]) -> Kept:
    """A tensor stands for its place in memory, which stays its own because the memo holds on to it."""
    if memo is None:
        return derive()
    key = (source.data_ptr(), source.shape, source.stride()) if isinstance(source, Tensor) else source
    if key not in memo:
        memo[key] = derive(), source
    return memo[key][0]
