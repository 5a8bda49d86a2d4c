"""How many parameters subnets store, alone and together."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from polypc_mmdet3d.models.polypc import PolyPC
from polypc_mmdet3d.models.space import Architecture


class Corner(NamedTuple):
    """The part in use of the shared parameter `name`."""

    name: str
    rows: int
    columns: int


@dataclass(frozen=True)
class Size:
    """Adding two counts their shared parameters once."""

    private: int = 0
    corners: frozenset[Corner] = frozenset()

    @property
    def shared(self) -> int:
        return sum(rows * columns for _, rows, columns in self.corners)

    @property
    def total(self) -> int:
        return self.shared + self.private

    def __add__(self, other: Self) -> Self:
        merged: dict[str, Corner] = {}
        for corner in self.corners | other.corners:
            known = merged.get(corner.name, corner)
            merged[corner.name] = Corner(corner.name, max(corner.rows, known.rows), max(corner.columns, known.columns))
        return type(self)(self.private + other.private, frozenset(merged.values()))


class Sizes:
    """Counts the parameters of a model's subnets."""

    def __init__(self, model: PolyPC) -> None:
        self.model, self._shared = model, set(model.shared_parameters())
        self._names = {parameter: name for name, parameter in model.named_parameters()}

    def of(self, task: str, architecture: Architecture, within: str = "") -> Size:
        """Count the parameters whose names start with `within`."""
        private, corners = 0, []
        for parameter, rows, columns in self.model.usage(task, architecture):
            if not self._names[parameter].startswith(within):
                continue
            if parameter in self._shared:
                corners.append(Corner(self._names[parameter], rows, columns))
            else:
                private += rows * columns
        return Size(private, frozenset(corners))

    def together(self, architectures: Mapping[str, Architecture], within: str = "") -> Size:
        return sum((self.of(task, architecture, within) for task, architecture in architectures.items()), Size())
