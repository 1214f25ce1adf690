import numpy as np

from edge_agent.index import Index
from trainer import arrays
from trainer.arrays import nearest, neighbors_among, normalize
from trainer.training.indexing import build_index, recall

RNG = np.random.default_rng(0)
POINTS = normalize(RNG.standard_normal((9000, 8), np.float32) @ RNG.standard_normal((8, 32), np.float32))


def test_the_chosen_depth_keeps_its_recall_on_other_queries():
    stored, trials, queries = np.split(POINTS, [8000, 8500])
    clusters, table = build_index(stored, trials)
    index, memberships = Index(table), clusters.transform(queries)
    found = [index.search(*query, 10)[0] for query in zip(queries, memberships, strict=True)]
    assert recall(found, nearest(queries, stored, 10)) >= 0.95
    assert (memberships >= table.cutoff * memberships.max(axis=1, keepdims=True)).mean() < 0.25


def test_neighbours_among_very_many_are_nearly_the_exact_ones(monkeypatch):
    exact = neighbors_among(POINTS, 5)
    monkeypatch.setattr(arrays, "_EXACTLY_AMONG", 100)
    assert recall(list(neighbors_among(POINTS, 5)), exact) > 0.95


def test_a_small_gallery_is_searched_exactly_however_easy_its_own_views_are():
    stored = normalize(POINTS[:40].repeat(10, axis=0) + 0.02 * RNG.standard_normal((400, 32), np.float32))
    assert build_index(stored, stored)[1].cutoff == 0
