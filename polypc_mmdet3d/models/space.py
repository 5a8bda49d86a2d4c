"""Architectures, and the space of them that a task searches (the supplement's Tables 1 and 2)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import numpy as np

from polypc_mmdet3d.errors import UserError, check_count, check_keys

Choices = tuple[Any, ...]


@dataclass(frozen=True)
class Stage:
    """The settings of one Res-SA layer."""

    centres: int
    neighbours: int
    radius: float
    depth: int
    """Residual blocks in each of Φ_mid and Φ_post."""
    width: int
    expansion: float
    reduction: float

    @property
    def edges(self) -> int:
        return self.centres * self.neighbours


@dataclass(frozen=True)
class Architecture:
    stem: int
    stages: tuple[Stage, ...]

    @property
    def widths(self) -> list[int]:
        """Channels after the stem and after each stage."""
        return [self.stem, *(stage.width for stage in self.stages)]

    def to_dict(self) -> dict[str, Any]:
        return {"stem": self.stem, "stages": [asdict(stage) for stage in self.stages]}


@dataclass(frozen=True)
class Space:
    """The choices, ascending, for the stem's width and for each setting of each stage."""

    stem: Choices
    stages: tuple[dict[str, Choices], ...]

    @classmethod
    def from_config(cls, config: Mapping[str, Any], where: str = "space") -> Self:
        """Read `dict(stem=..., stages=[dict(centres=..., ...), ...])`. A single number is a setting with one choice."""
        check_keys(config, where, required=["stem", "stages"])
        if not config["stages"]:
            raise UserError(f"'{where}.stages' is empty. Give at least one stage.")
        names = [field.name for field in fields(Stage)]
        stages = []
        for number, stage in enumerate(config["stages"]):
            place = f"{where}.stages.{number}"
            check_keys(stage, place, required=names)
            stages.append({name: _read_choices(stage[name], name, place) for name in names})
            if number and max(stages[-1]["centres"]) > min(stages[-2]["centres"]):
                raise UserError(f"'{place}.centres' is more than the stage before it has. Lower it.")
        return cls(_read_choices(config["stem"], "stem", where), tuple(stages))

    def to_dict(self) -> dict[str, Any]:
        stages = [{name: list(choices) for name, choices in stage.items()} for stage in self.stages]
        return {"stem": list(self.stem), "stages": stages}

    @property
    def smallest(self) -> Architecture:
        return self._pick(min)

    @property
    def largest(self) -> Architecture:
        return self._pick(max)

    def sample(self, random: np.random.Generator) -> Architecture:
        """Draw every setting uniformly."""
        return self._pick(lambda choices: choices[random.integers(len(choices))])

    def read_architecture(self, config: Mapping[str, Any], where: str) -> Architecture:
        """Read what `Architecture.to_dict` wrote, refusing anything outside this space."""
        given = Space.from_config(config, where)
        if len(given.stages) != len(self.stages):
            raise UserError(f"'{where}' has {len(given.stages)} stages, but the space has {len(self.stages)}.")
        for (name, found), choices in zip(given.settings().items(), self.settings().values(), strict=True):
            if len(found) != 1 or found[0] not in choices:
                raise UserError(f"'{where}.{name}' is {', '.join(map(str, found))}. Choose one of {choices}.")
        return given.smallest

    def at(self, places: Mapping[str, int]) -> Architecture:
        """Return the architecture with the choice at each of `places`, which are keyed as `settings` is."""
        stages = (
            Stage(**{name: choices[places[f"stages.{number}.{name}"]] for name, choices in stage.items()})
            for number, stage in enumerate(self.stages)
        )
        return Architecture(self.stem[places["stem"]], tuple(stages))

    def settings(self) -> dict[str, Choices]:
        """All choices by their dotted name."""
        return {"stem": self.stem} | {
            f"stages.{number}.{name}": choices
            for number, stage in enumerate(self.stages)
            for name, choices in stage.items()
        }

    def _pick(self, choose: Callable[[Choices], Any]) -> Architecture:
        stages = (Stage(**{name: choose(choices) for name, choices in stage.items()}) for stage in self.stages)
        return Architecture(choose(self.stem), tuple(stages))


def _read_choices(given: Any, name: str, where: str) -> Choices:
    choices = given if isinstance(given, Sequence) and len(given) else [given]
    for choice in choices:
        if name not in ("radius", "expansion", "reduction"):
            check_count(choice, f"{where}.{name}", least=0 if name == "depth" else 1)
        elif not isinstance(choice, int | float) or not choice > 0:
            raise UserError(f"'{where}.{name}' must hold positive numbers, but holds {choice!r}.")
    return tuple(sorted(set(choices)))
