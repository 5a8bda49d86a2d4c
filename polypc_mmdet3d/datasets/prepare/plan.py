"""What a converter tells the machinery that runs it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from polypc_mmdet3d.datasets.splits import DEFAULT_SHARE
from polypc_mmdet3d.errors import check_choice
from polypc_mmdet3d.io import Scan, read_cloud
from polypc_mmdet3d.io.frame import Frame

Found = dict[str, Any]
"""What converting an item found, as JSON can hold it. Under `notes` are warnings."""


@dataclass(frozen=True)
class Options:
    """Those of `polypc prepare` that change what is written."""

    held_out: float = DEFAULT_SHARE
    seed: int = 0
    variant: str | None = None
    kind: str | None = None
    up: str | None = None
    units: str | None = None
    colour_range: float | None = None
    columns: str | None = None

    @property
    def frame(self) -> Frame:
        return Frame(self.up, self.units)

    def read(self, path: Path) -> Scan:
        return read_cloud(path, self.colour_range, self.columns)

    def variant_among(self, variants: Sequence[str]) -> str:
        """The first is the default."""
        given = next((each for each in variants if each.lower() == (self.variant or each).lower()), self.variant)
        check_choice(given, "--variant", variants)
        return str(given)


class Item(NamedTuple):
    files: Sequence[Path]
    """It is converted again if one of these has changed."""
    convert: Callable[[Path], Found]
    """Runs in another process, and writes into the prepared folder. Files in that folder's parent are temporary."""


class Contents(NamedTuple):
    strata: Mapping[str, str]
    """Of the training set, held-out items included."""
    tested: int
    held_out: Sequence[str] = ()
    """If the source has chosen them."""
    notes: Sequence[str] = ()


class Plan(NamedTuple):
    source: Path
    name: str
    """Of the prepared folder."""
    items: Mapping[str, Item]
    finish: Callable[[Path, Mapping[str, Found]], Contents]
    """Writes the prepared folder's index."""
    variant: str | None = None
    official_sizes: tuple[int, int] | None = None
    """Of the release's training and test sets."""
    is_own: bool = False
    """No shipped config reads it."""
