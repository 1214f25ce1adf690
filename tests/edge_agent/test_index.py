import numpy as np
import pytest

from edge_agent.index import Index, IndexTable, cosine
from trainer.arrays import normalize

VECTORS = normalize(np.random.default_rng(0).standard_normal((90, 128), np.float32))
CLUSTER_OF = np.arange(90) % 3
MEMBERSHIPS = np.array([0.2, 0.9, 0.5], np.float32)


def search(cutoff, count):
    return Index(IndexTable.build(VECTORS, CLUSTER_OF, 3, cutoff)).search(VECTORS[0], MEMBERSHIPS, count)


def test_cosines_are_those_of_the_floats():
    photos, distances = search(cutoff=0.2, count=10)
    assert photos[0] == 0
    assert cosine(distances) == pytest.approx(np.sort(VECTORS @ VECTORS[0])[::-1][:10], abs=0.005)


def test_only_the_best_clusters_are_scanned():
    assert set(CLUSTER_OF[search(cutoff=0.6, count=30)[0]]) == {1}


def test_more_are_scanned_when_those_hold_too_few():
    assert set(CLUSTER_OF[search(cutoff=0.6, count=31)[0]]) == {1, 2}
    assert sorted(search(cutoff=0.6, count=1000)[0]) == list(range(90))


def test_a_query_between_two_clusters_scans_both():
    assert set(CLUSTER_OF[search(cutoff=0.5, count=30)[0]]) == {1, 2}


def test_editing_leaves_the_other_photos_codes():
    table = IndexTable.build(VECTORS, CLUSTER_OF, 3, 0.5)
    edited = table.edited(CLUSTER_OF > 0, VECTORS[:1], CLUSTER_OF[:1])
    assert np.array_equal(
        edited.code_rows(), np.concatenate([table.code_rows()[CLUSTER_OF > 0], table.code_rows()[:1]])
    )
