"""What scikit-learn's users expect of the public estimators."""

import numpy as np
import pytest
from skl2onnx import to_onnx
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from edge_agent.runtime import load_graph
from trainer.estimators import FALCN, FALCNClassifier, RBFNetwork

HEADS = [
    RBFNetwork(),
    *(RBFNetwork(kernel="polyharmonic", degree=degree) for degree in (1, 2, 3)),
    RBFNetwork(kernel="multiquadric"),
    FALCNClassifier(n_generations=3),
]
X, Y = make_blobs(200, 4, centers=4, random_state=0)
X = X.astype(np.float32)


@pytest.mark.parametrize("estimator", [FALCN(), *HEADS], ids=str)
def test_it_passes_scikit_learns_checks(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("estimator", [FALCN(), *HEADS], ids=str)
def test_a_pipeline_converts_to_onnx(estimator):
    pipeline = make_pipeline(StandardScaler(), clone(estimator)).fit(X, Y)
    answers, degrees = load_graph(to_onnx(pipeline, X[:1], target_opset=17).SerializeToString())(X=X)
    assert answers.tolist() == pipeline.predict(X).tolist()
    last, scaled = pipeline[-1], pipeline[0].transform(X)
    assert degrees == pytest.approx((last.transform if isinstance(last, FALCN) else last.evidence)(scaled), abs=0.01)


@pytest.mark.parametrize("estimator", [FALCN(), HEADS[0], HEADS[-1]], ids=str)
def test_double_precision_and_labels_read_as_floats_convert(estimator):
    rows = X.astype(float)
    fitted = clone(estimator).fit(rows, Y.astype(float))
    answers, _ = load_graph(to_onnx(fitted, rows[:1], target_opset=17).SerializeToString())(X=rows)
    assert answers.tolist() == fitted.predict(rows).tolist()


def test_clusters_feed_a_network_also_in_onnx():
    pipeline = make_pipeline(StandardScaler(), FALCN(vigilance=0.8), RBFNetwork()).fit(X, Y)
    answers, _ = load_graph(to_onnx(pipeline, X[:1], target_opset=17).SerializeToString())(X=X)
    assert (pipeline.score(X, Y) > 0.95, answers.tolist()) == (True, pipeline.predict(X).tolist())


@pytest.mark.parametrize("head", HEADS, ids=str)
def test_evidence_is_high_on_what_was_taught_and_low_on_all_else(head):
    rng = np.random.default_rng(0)
    things = rng.standard_normal((40, 64)) / 8
    labels = np.repeat(np.arange(10), 12)
    rows = things[labels] + rng.standard_normal((120, 64)) / 40
    head = clone(head).fit(rows, labels - 1, np.arange(120) // 3, stranger=-1)
    assert head.classes_.tolist() == list(range(9))
    assert np.median(head.evidence(rows[12:]).max(axis=1)) > 0.8
    for strange in (rows[:12], things[10:], 100 * things):
        assert np.quantile(np.abs(head.evidence(strange)).max(axis=1), 0.9) < 0.3


@pytest.mark.parametrize("estimator", [FALCN(), HEADS[0], HEADS[-1]], ids=str)
def test_the_decision_function_ranks_as_predict_does(estimator):
    fitted = clone(estimator).fit(X, Y)
    assert fitted.decision_function(X).argmax(axis=1).tolist() == fitted.predict(X).tolist()


def test_with_two_labels_the_decision_is_the_second_ones_lead():
    fitted = RBFNetwork().fit(X, Y % 2)
    assert (fitted.decision_function(X) > 0).tolist() == fitted.predict(X).astype(bool).tolist()
