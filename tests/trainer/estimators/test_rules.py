import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_circles

from trainer.estimators.rules import LEAST_MEMBERSHIP, TERM_CENTERS, FALCNClassifier


def test_it_separates_what_no_line_can():
    X, y = make_circles(600, noise=0.05, factor=0.5, random_state=0)
    assert FALCNClassifier().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.95


def test_the_layers_follow_the_papers_equations():
    X, y = make_blobs(90, 3, centers=3, cluster_std=3, random_state=0)
    falcn = FALCNClassifier().fit(X, y)

    def fire(z, rule):
        def g(s):
            return np.clip(falcn.slopes_[rule] * s, 0, 1)

        return np.maximum(1 - g(z - falcn.highs_[rule]) - g(falcn.lows_[rule] - z), LEAST_MEMBERSHIP).prod()

    def output(z, label):
        strengths = [falcn.otherwise_, 0, 0, 0]
        for rule, term in zip(falcn.links_[label], falcn.terms_[label], strict=True):
            strengths[term] = max(strengths[term], fire(z, rule))
        return TERM_CENTERS @ strengths[:3] / sum(strengths[:3])

    asked = X[:10] + 0.5
    assert falcn.evidence(asked) == pytest.approx(np.array([[output(z, label) for label in range(3)] for z in asked]))


def test_evolved_links_beat_those_by_label_where_boxes_overlap():
    X, y = make_blobs(600, 2, centers=[[0, 0], [2, 0]], random_state=0)

    def error(generations):
        falcn = FALCNClassifier(n_generations=generations).fit(X[:300], y[:300])
        return ((falcn.evidence(X[300:]) - np.eye(2)[y[300:]]) ** 2).mean()

    assert error(40) < 0.9 * error(0)
