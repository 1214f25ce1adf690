from itertools import islice

import numpy as np
import pytest

from trainer.estimators.cuckoo import cuckoo_search, levy_steps
from trainer.estimators.genetic import evolve


def test_evolution_finds_a_genome_and_never_loses_ground():
    rng = np.random.default_rng(0)
    wanted = rng.integers(4, size=12)
    best = islice(evolve(lambda genomes: (genomes != wanted).sum(axis=1), np.zeros(12, int), 4, 16, rng), 60)
    errors = [(genome != wanted).sum() for genome in best]
    assert errors == sorted(errors, reverse=True)
    assert errors[0] > 5
    assert errors[-1] == 0


@pytest.mark.parametrize("budget", [1, 3, 25, 300])
def test_cuckoos_keep_to_the_budget_and_the_cube_and_return_the_best_seen(budget):
    tried = []

    def cost(point):
        tried.append(point.copy())
        return float(np.abs(point - [0.2, 0.9]).sum())

    found = cuckoo_search(cost, np.array([0.5, 0.5]), budget, np.random.default_rng(0))
    assert len(tried) == len(found.curve) == budget
    assert 0 <= np.min(tried) <= np.max(tried) <= 1
    assert found.curve[-1] == min(map(cost, list(tried))) == cost(found.point)
    assert found.curve[-1] < (0.03 if budget == 300 else 0.71)


def test_levy_steps_have_a_tail_of_exponent_one_and_a_half():
    lengths = np.abs(levy_steps(400_000, np.random.default_rng(0)))
    assert np.log((lengths > 5).mean() / (lengths > 20).mean()) / np.log(4) == pytest.approx(1.5, abs=0.1)
