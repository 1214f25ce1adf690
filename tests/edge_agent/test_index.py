import numpy as np
import pytest

from edge_agent.index import Index, IndexTable
from trainer.learning.arrays import unit

VECTORS = unit(np.random.default_rng(0).standard_normal((90, 128), np.float32))
CLUSTER_OF = np.arange(90) % 3
MEMBERSHIPS = np.array([0.2, 0.9, 0.5], np.float32)


def search(probes, count):
    return Index(IndexTable.build(VECTORS, CLUSTER_OF, 3, probes)).search(VECTORS[0], MEMBERSHIPS, count)


def test_cosines_are_those_of_the_floats():
    photos, cosines = search(probes=3, count=10)
    assert photos[0] == 0
    assert cosines == pytest.approx(np.sort(VECTORS @ VECTORS[0])[::-1][:10], abs=0.005)


def test_only_the_best_clusters_are_scanned():
    assert set(CLUSTER_OF[search(probes=1, count=30)[0]]) == {1}


def test_more_are_scanned_when_those_hold_too_few():
    assert set(CLUSTER_OF[search(probes=1, count=31)[0]]) == {1, 2}
    assert sorted(search(probes=1, count=1000)[0]) == list(range(90))
