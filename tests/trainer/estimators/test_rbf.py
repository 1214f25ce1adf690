import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_circles

from edge_agent.runtime import load_graph
from trainer.estimators.rbf import RBFNetwork
from trainer.estimators.rbf_head import RBFHead
from trainer.graphs.parts import head_graph


def test_it_separates_what_no_line_can():
    X, y = make_circles(600, noise=0.05, factor=0.5, random_state=0)
    assert RBFNetwork().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.98


def test_a_label_costs_the_same_among_many_and_far_samples_score_nothing():
    X, y = make_blobs(2000, 16, centers=500, cluster_std=0.05, random_state=0)
    network = RBFNetwork().fit(X, y)
    assert network.head_.links.shape == (500, 48)
    assert network.score(X, y) == 1
    assert network.evidence(np.full((1, 16), 50.0)) == pytest.approx(0)


def test_strangers_push_scores_down_and_get_no_output():
    X, y = np.array([[0.0], [0.1], [0.6], [0.7]]), np.array([0, 0, -1, -1])
    alone, warned = RBFNetwork().fit(X[:2], y[:2]), RBFNetwork().fit(X, y, stranger=-1)
    assert warned.classes_.tolist() == [0]
    assert warned.evidence(X[2:]).max() < 0.2 < alone.evidence(X[2:]).min()


def test_a_stored_head_gives_the_graph_that_it_gave():
    X, y = make_blobs(300, 64, centers=20, random_state=0)
    head = RBFNetwork(gamma=0.01, kernel="polyharmonic", degree=2).fit(X.astype(np.float32), y).head_
    stored = RBFHead.from_bytes(head.to_bytes())
    assert (stored.kernel, stored.alpha, stored.owners.tolist()) == (head.kernel, head.alpha, head.owners.tolist())
    asked = {"embedding": X.astype(np.float32), "shortlist": np.arange(20)}
    assert load_graph(head_graph(stored))(**asked)[0] == pytest.approx(
        load_graph(head_graph(head))(**asked)[0], abs=1e-4
    )
