"""Choosing among scored candidates."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from polypc_mmdet3d.models.sizes import Corner, Size
from polypc_mmdet3d.models.space import Architecture
from polypc_mmdet3d.search.evolution import Genome


@dataclass(frozen=True)
class Candidate:
    genome: Genome
    architecture: Architecture
    generation: int
    score: float
    size: Size
    flops: int
    latency_ms: float | None = None


class _Team(NamedTuple):
    members: tuple[Candidate, ...]
    score: float
    size: Size


Scored = TypeVar("Scored", Candidate, _Team)


def pareto_front(
    scored: Iterable[Scored], cost: Callable[[Scored], int] = lambda each: each.size.total
) -> list[Scored]:
    """Return those that score higher than all that cost no more, cheapest first."""
    front: list[Scored] = []
    for each in sorted(scored, key=lambda each: (cost(each), -each.score)):
        if not front or each.score > front[-1].score:
            front.append(each)
    return front


def best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Of equal scores, the smaller comes first."""
    return sorted(candidates, key=lambda each: (-each.score, each.size.total))


def fronts_first(candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """Take `count`, front after front. Under a total limit a task's share is not known, so every size must breed."""
    taken: list[Candidate] = []
    while len(taken) < count and (left := [each for each in candidates if each not in taken]):
        taken += best_first(pareto_front(left))
    return taken[:count]


def best_together(candidates: Mapping[str, Sequence[Candidate]], fixed: Size, limit: float) -> dict[str, Candidate]:
    """Pick one for each task with the highest summed score whose stored parameters, with `fixed`, are within `limit`.

    Subnets that use the same shared layers differ only in private parameters, so a front among each such set is exact.
    """
    teams = [_Team((), 0.0, fixed)]
    for options in candidates.values():
        joined = (
            _Team((*team.members, each), team.score + each.score, team.size + each.size)
            for each in _fronts_by_corners(options)
            for team in teams
        )
        teams = _fronts_by_corners(team for team in joined if team.size.total <= limit)
    return dict(zip(candidates, pareto_front(teams)[-1].members, strict=True))


def _fronts_by_corners(scored: Iterable[Scored]) -> list[Scored]:
    alike: dict[frozenset[Corner], list[Scored]] = defaultdict(list)
    for each in scored:
        alike[each.size.corners].append(each)
    return [each for some in alike.values() for each in pareto_front(some, lambda each: each.size.private)]
