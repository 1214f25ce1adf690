import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from trainer import arrays
from trainer.arrays import normalize
from trainer.estimators.cmeans import FuzzyCMeans, memberships


@pytest.fixture
def embeddings():
    rng = np.random.default_rng(0)
    kinds = np.repeat(np.arange(12), 40)
    return normalize(rng.normal(size=(12, 128))[kinds] + rng.normal(0, 0.8, (480, 128))).astype(np.float32), kinds


@pytest.mark.parametrize("fuzzifier", [1.2, 2, 3])
def test_memberships_follow_the_formula(fuzzifier):
    costs = np.random.default_rng(0).uniform(0.1, 2, (4, 9))
    expected = 1 / ((costs[:, None] / costs[None]) ** (1 / (fuzzifier - 1))).sum(axis=1)
    assert memberships(costs, fuzzifier) == pytest.approx(expected)


def test_a_sample_on_a_centre_belongs_to_it():
    assert memberships(np.array([[0.0], [1.0]]))[:, 0] == pytest.approx([1, 0], abs=1e-9)


def test_centres_stay_apart_in_many_dimensions_where_the_usual_fuzzifier_merges_them(embeddings):
    rows, kinds = embeddings
    fitted, usual = FuzzyCMeans(12).fit(rows), FuzzyCMeans(12, fuzzifier=2, tol=1e-6).fit(rows)
    assert adjusted_rand_score(kinds, fitted.labels_) > 0.85
    assert usual.cluster_centers_.std(axis=0).mean() < fitted.cluster_centers_.std(axis=0).mean() / 10


def test_memberships_rank_every_cluster_by_distance(embeddings):
    rows = embeddings[0]
    fitted = FuzzyCMeans(12).fit(rows)
    shares = fitted.transform(rows)
    assert shares.sum(axis=1) == pytest.approx(1)
    assert (
        (-shares).argsort(axis=1)
        == arrays.squared_distances(rows.astype(float), fitted.cluster_centers_).argsort(axis=1)
    ).all()
    assert (shares.argmax(axis=1) == fitted.labels_).all()


def test_working_in_chunks_changes_nothing(embeddings, monkeypatch):
    whole = FuzzyCMeans(12).fit(embeddings[0])
    monkeypatch.setattr(arrays, "_CELLS_AT_ONCE", 2000)
    assert FuzzyCMeans(12).fit(embeddings[0]).cluster_centers_ == pytest.approx(whole.cluster_centers_, abs=1e-4)


def test_copies_of_one_row_are_one_cluster():
    fitted = FuzzyCMeans(8).fit(np.ones((3, 5)))
    assert (fitted.cluster_centers_.shape, fitted.labels_.tolist()) == ((1, 5), [0, 0, 0])


def test_it_is_a_scikit_learn_estimator():
    check_estimator(FuzzyCMeans(3), on_skip=None, legacy=False)
