import itertools

import numpy as np
import pytest

from polypc_mmdet3d.engine.config import load_config
from polypc_mmdet3d.models.sizes import Corner, Size
from polypc_mmdet3d.models.space import Space
from polypc_mmdet3d.search.evolution import Evolution
from polypc_mmdet3d.search.selection import Candidate, best_together, pareto_front
from polypc_mmdet3d.search.settings import Settings
from tests.support import ROOT

SPACE = Space.from_config(load_config(ROOT / "configs" / "polypc_base.py").model.tasks.cls.space)


def evolve(settings, score, fits=lambda _: True, costly=()):
    evolution, seen, random = Evolution(SPACE, settings, fits, costly), [], np.random.default_rng(0)
    for _ in range(settings.generations):
        seen += evolution.generation(sorted(seen, key=score, reverse=True)[: settings.parents], set(seen), random)
    return seen


def test_evolution_beats_as_many_random_draws():
    evolved, drawn = (evolve(settings, sum) for settings in (Settings(), Settings(population=1000, generations=1)))
    assert len(set(evolved)) == len(set(drawn)) == 1000
    assert max(map(sum, evolved)) > max(map(sum, drawn)) + 4


def test_a_limit_that_almost_no_draw_meets_still_fills_each_generation():
    costly = ("stem", "depth", "width", "expansion", "reduction")
    counted = np.array([name.rpartition(".")[2] in costly for name in SPACE.settings()])
    seen = evolve(Settings(generations=3), sum, lambda genome: counted @ genome <= 1, costly)
    assert len(set(seen)) == 150 and max(counted @ genome for genome in seen) == 1


def test_mutation_has_the_papers_rates():
    evolution, random = Evolution(SPACE, Settings(), lambda _: True, ()), np.random.default_rng(0)
    changed = np.mean([evolution.mutation([evolution.smallest], random) != 0 for _ in range(4000)], 0)
    rates = dict(zip(evolution.names, changed, strict=True))
    assert rates["stages.1.depth"] == pytest.approx(0.2 / 2, abs=0.02)
    assert rates["stages.1.width"] == pytest.approx(0.4 * 2 / 3, abs=0.02)


@pytest.mark.parametrize("seed", range(10))
def test_the_best_under_a_total_limit_is_that_of_all_combinations(seed):
    random = np.random.default_rng(seed)

    def candidate(number):
        corners = frozenset(
            Corner(name, 5, random.integers(4, 7)) for name in "abc" if number and random.random() < 0.5
        )
        return Candidate((number,), None, 0, random.random(), Size(int(random.integers(1, 30)), corners), 0)

    def stored(team):
        return sum((each.size for each in team), Size(7)).total

    options, limit = {task: list(map(candidate, range(10))) for task in "xyz"}, random.integers(95, 150)
    within = [team for team in itertools.product(*options.values()) if stored(team) <= limit]
    best = max(within, key=lambda team: sum(each.score for each in team))
    assert tuple(best_together(options, Size(7), limit).values()) == best
    front = pareto_front(options["x"])
    assert all(
        any(on.score >= each.score and on.size.total <= each.size.total for on in front) for each in options["x"]
    )
