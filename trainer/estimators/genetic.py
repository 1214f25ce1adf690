"""A genetic algorithm over strings of small integers."""

from collections.abc import Callable, Iterator

import numpy as np

from trainer.arrays import Array


def evolve(
    cost: Callable[[Array], Array], initial: Array, alleles: int, size: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield the best genome so far: first `initial`, and then after each generation, without end.

    `cost` takes genomes as rows, and lower is better. Parents win tournaments of two; a child takes each gene from
    either, and has one gene drawn anew on average. The `size` best of parents and children live on.
    """
    genomes = np.repeat(initial[None], size, axis=0)
    costs = np.repeat(cost(genomes[:1]), size)
    while True:
        yield genomes[0]
        # The genomes are in order of cost, so the lower number wins.
        mothers, fathers = genomes[rng.integers(size, size=(2, 2, size)).min(axis=0)]
        children = np.where(rng.random(genomes.shape) < 0.5, mothers, fathers)
        mutated = rng.random(genomes.shape) < 1 / len(initial)
        children[mutated] = rng.integers(alleles, size=mutated.sum())
        genomes, costs = np.concatenate([genomes, children]), np.concatenate([costs, cost(children)])
        fittest = np.argsort(costs, kind="stable")[:size]
        genomes, costs = genomes[fittest], costs[fittest]
