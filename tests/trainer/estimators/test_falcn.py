import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from trainer.estimators.falcn import FALCN

X, TRUTH = make_blobs(400, 8, centers=6, cluster_std=0.5, random_state=0)


def test_it_finds_clusters_without_being_told_how_many():
    falcn = FALCN(vigilance=0.8).fit(X)
    assert adjusted_rand_score(TRUTH, falcn.labels_) == 1
    assert np.array_equal(falcn.transform(X).argmax(axis=1), falcn.predict(X))


def test_outliers_start_no_clusters_unless_every_node_commits():
    noisy = np.concatenate([X, np.random.default_rng(0).uniform(-10, 10, (40, 8))])
    assert len(FALCN(vigilance=0.85).fit(noisy).boxes_) <= 7
    assert len(FALCN(vigilance=0.85, min_support=1).fit(noisy).boxes_) > 30


def test_no_box_outgrows_the_vigilance():
    boxes = FALCN(vigilance=0.9).fit(X).boxes_
    low, high = boxes[:, :8], 1 - boxes[:, 8:]
    assert (high >= low - 1e-9).all()
    assert (high - low).mean(axis=1).max() <= 0.1 + 1e-9


def test_vigilance_is_searched_for_a_number_of_clusters():
    spread = np.random.default_rng(0).standard_normal((2000, 16))
    assert 30 <= len(FALCN(n_clusters=40).fit(spread).cluster_centers_) <= 40


@pytest.mark.parametrize("rows", [np.ones((1, 4)), np.ones((9, 4)), np.eye(2)])
def test_tiny_and_constant_data_have_a_cluster(rows):
    assert (FALCN(n_clusters=2).fit(rows).transform(rows).max(axis=1) > 0).all()
