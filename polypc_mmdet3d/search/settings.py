"""A search's settings: the config's `search_cfg`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from polypc_mmdet3d.engine.score_loops import CALIBRATION_GROUPS
from polypc_mmdet3d.errors import UserError, check_count, check_keys

COSTS = ("params", "flops", "latency_ms")


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's. The first of the `generations` is drawn at random."""

    population: int = 50
    generations: int = 20
    parents: int = 10
    depth_mutation: float = 0.2
    block_mutation: float = 0.4
    seed: int = 0
    limits: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """For each task, the most of any of `COSTS`."""
    total_params: float | None = None
    calibration_groups: int = CALIBRATION_GROUPS
    max_batches: int | None = None
    """Scores on no more than this many batches, spread over the held-out split."""

    @classmethod
    def from_config(cls, config: Mapping[str, Any], tasks: Collection[str]) -> Self:
        check_keys(config, "search_cfg", optional=[each.name for each in fields(cls)])
        settings = cls(**config)
        for key in ("population", "generations", "parents", "calibration_groups", "max_batches"):
            check_count(1 if config.get(key) is None else config[key], f"search_cfg.{key}")
        check_keys(settings.limits, "search_cfg.limits", optional=tasks)
        numbers = {key: config.get(key) or 0 for key in ("depth_mutation", "block_mutation", "total_params")}
        for task, limits in settings.limits.items():
            check_keys(limits, f"search_cfg.limits.{task}", optional=COSTS)
            numbers |= {f"limits.{task}.{cost}": most for cost, most in limits.items()}
        for key, number in numbers.items():
            if not isinstance(number, int | float) or not number >= 0:
                raise UserError(f"'search_cfg.{key}' must be a number that is not negative, but is {number!r}.")
        return settings
