"""One task's search: its limits, its generations, and sharing their scoring out over ranks."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar, cast

from mmengine.dist import all_gather_object, broadcast_object_list, get_dist_info, is_main_process

from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.models.sizes import Size, Sizes
from polypc_mmdet3d.models.space import Architecture
from polypc_mmdet3d.search.evolution import Evolution, Genome
from polypc_mmdet3d.search.journal import Journal
from polypc_mmdet3d.search.scoring import Scorer
from polypc_mmdet3d.search.selection import Candidate, best_first, fronts_first
from polypc_mmdet3d.seeding import generator

_SETTINGS_THAT_COST = {
    "params": ("stem", "depth", "width", "expansion", "reduction"),
    "flops": ("stem", "depth", "width", "expansion", "reduction", "centres", "neighbours"),
    "latency_ms": ("stem", "depth", "width", "expansion", "reduction", "centres", "neighbours", "radius"),
}
_SCORED_BETWEEN_SAVES = 5
Result = TypeVar("Result")


class TaskSearch:
    """`others` is the least that the other tasks can store, which a limit on the total must leave room for."""

    def __init__(self, scorer: Scorer, sizes: Sizes, others: Size, journal: Journal) -> None:
        self.scorer, self.sizes, self.others, self.journal = scorer, sizes, others, journal
        self.name, self.settings = scorer.task.name, scorer.settings
        self.space = scorer.model.spaces[self.name]
        self.limits = dict(self.settings.limits.get(self.name, {}))
        limited = [*self.limits, *(["params"] if self.settings.total_params is not None else [])]
        costly = {setting for cost in limited for setting in _SETTINGS_THAT_COST[cost]}
        self.evolution = Evolution(self.space, self.settings, self._fits, costly)

    def check_limits(self) -> None:
        """Latency is rank 0's, here and everywhere, since ranks must agree."""
        for cost, most in self.limits.items():
            if (least := _on_rank_0(partial(self._cost, cost, self.evolution.smallest))) > most:
                raise UserError(
                    f"No subnet of {self.name} has {cost} of {most:,.10g} or less. The least possible is {least:,.10g}."
                )

    def run(self, report: Callable[[int, float], None]) -> list[Candidate]:
        """Return every candidate. `report` gets how many are scored, and the best score, as they come."""
        candidates: list[Candidate] = []
        for generation in range(self.settings.generations):
            chosen = (
                best_first(candidates)
                if self.settings.total_params is None
                else fronts_first(candidates, self.settings.parents)
            )
            parents, seen = (
                [each.genome for each in chosen[: self.settings.parents]],
                {each.genome for each in candidates},
            )
            random = generator(self.settings.seed, self.name, generation, "search")
            genomes = _on_rank_0(partial(self.evolution.generation, parents, seen, random))
            at_once = _SCORED_BETWEEN_SAVES * get_dist_info()[1]
            for start in range(0, len(genomes), at_once):
                self._score(genomes[start : start + at_once])
                candidates += [self._candidate(genome, generation) for genome in genomes[start : start + at_once]]
                report(len(candidates), max(each.score for each in candidates))
        return candidates

    def architecture(self, genome: Genome) -> Architecture:
        return self.space.at(dict(zip(self.evolution.names, genome, strict=True)))

    def _score(self, genomes: list[Genome]) -> None:
        keys = {genome: self.journal.key(self.name, "score", genome) for genome in genomes}
        if new := [genome for genome in genomes if keys[genome] not in self.journal.measured]:
            rank, ranks = get_dist_info()
            mine = {keys[genome]: self.scorer.score(self.architecture(genome)) for genome in new[rank::ranks]}
            for scores in all_gather_object(mine):
                self.journal.measured |= scores
            self.journal.save()

    def _candidate(self, genome: Genome, generation: int) -> Candidate:
        score, latency = (
            self.journal.measured.get(self.journal.key(self.name, what, genome)) for what in ("score", "latency_ms")
        )
        assert score is not None
        architecture = self.architecture(genome)
        size, flops = self.sizes.of(self.name, architecture), int(self._cost("flops", genome))
        return Candidate(genome, architecture, generation, score, size, flops, latency)

    def _fits(self, genome: Genome) -> bool:
        total = self.settings.total_params
        if total is not None and (self.sizes.of(self.name, self.architecture(genome)) + self.others).total > total:
            return False
        return all(self._cost(cost, genome) <= self.limits[cost] for cost in _SETTINGS_THAT_COST if cost in self.limits)

    def _cost(self, cost: str, genome: Genome) -> float:
        architecture = self.architecture(genome)
        if cost == "params":
            return self.sizes.of(self.name, architecture).total
        if cost == "flops":
            return self.scorer.model.multiply_adds(self.name, architecture, self.scorer.task.kind.num_points)
        if (key := self.journal.key(self.name, cost, genome)) not in self.journal.measured:
            self.journal.measured[key] = round(self.scorer.latency_ms(architecture), 3)
        return self.journal.measured[key]


def _on_rank_0(compute: Callable[[], Result]) -> Result:
    shared = [compute() if is_main_process() else None]
    broadcast_object_list(shared)
    return cast(Result, shared[0])
