"""The evolution of the supplement's section C.2. A genome holds the place of its choice for each setting."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from polypc_mmdet3d.models.space import Space
from polypc_mmdet3d.search.settings import Settings

Genome = tuple[int, ...]
_TRIES = 20


class Evolution:
    """`fits` says whether a genome is within the limits, which only the settings named in `costly` bear on."""

    def __init__(
        self, space: Space, settings: Settings, fits: Callable[[Genome], bool], costly: Collection[str]
    ) -> None:
        self.settings, self.fits = settings, fits
        self.names = list(space.settings())
        self._counts = np.array([len(choices) for choices in space.settings().values()])
        self._blocks = np.unique([name.rpartition(".")[0] for name in self.names], return_inverse=True)[1]
        self._depths = np.array([name.endswith(".depth") for name in self.names])
        self._costly = np.array([name.rpartition(".")[2] in costly for name in self.names])

    @property
    def smallest(self) -> Genome:
        return (0,) * len(self.names)

    def generation(
        self, parents: Sequence[Genome], seen: Collection[Genome], random: np.random.Generator
    ) -> list[Genome]:
        """Return unseen genomes within the limits: half mutated and half crossed, or with no parents all random.

        The first generation starts with the smallest. A space that is nearly used up gives a short generation.
        """
        children = [] if seen else [self.smallest]
        for number in range(len(children), self.settings.population):
            for attempt in range(_TRIES):
                if not parents or attempt >= _TRIES // 2:
                    child = random.integers(self._counts)
                else:
                    child = self.crossover(parents, random) if number % 2 else self.mutation(parents, random)
                if (genome := self.shrunk(child, random)) not in seen and genome not in children:
                    children.append(genome)
                    break
        return children

    def mutation(self, parents: Sequence[Genome], random: np.random.Generator) -> np.ndarray:
        """Draw each depth again with probability P_d, and the other settings of each block with P_m."""
        blocks = random.random(self._blocks.max() + 1) < self.settings.block_mutation
        drawn = np.where(
            self._depths, random.random(len(self.names)) < self.settings.depth_mutation, blocks[self._blocks]
        )
        return np.where(drawn, random.integers(self._counts), parents[random.integers(len(parents))])

    def crossover(self, parents: Sequence[Genome], random: np.random.Generator) -> np.ndarray:
        first, second = random.choice(len(parents), 2, replace=len(parents) < 2)
        return np.where(random.random(len(self.names)) < 0.5, parents[first], parents[second])

    def shrunk(self, child: np.ndarray, random: np.random.Generator) -> Genome:
        """Lower costly settings a step at a time, in random order, until it fits.

        Drawing again would not do: hardly any draw meets a limit near the bottom of the space.
        """
        steps = random.permutation(np.repeat(np.arange(len(child)), child * self._costly))

        def after(count: int) -> Genome:
            return tuple((child - np.bincount(steps[:count], minlength=len(child))).tolist())

        if self.fits(after(0)):
            return after(0)
        too_few, enough = 0, len(steps)
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            too_few, enough = (too_few, middle) if self.fits(after(middle)) else (middle, enough)
        return after(enough)
