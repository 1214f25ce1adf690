import numpy as np
import pytest

from edge_agent.runtime import load_graph
from trainer.arrays import normalize
from trainer.estimators.prototypes import Prototypes, Shown
from trainer.estimators.whitening import Whitening
from trainer.graphs.parts import whitening_graph

WIDTH = 200
KINDS = normalize(np.random.default_rng(0).standard_normal((4, WIDTH)).astype("f4"))
NOBODY = np.zeros((0, WIDTH), "f4")


def shown(kind, photos=5, seed=0):
    rng = np.random.default_rng(seed)
    views = kind + rng.normal(0, 0.05, (photos, 1, WIDTH)) + rng.normal(0, 0.02, (photos, 8, WIDTH))
    return Shown(normalize(views).astype("f4"), normalize(rng.standard_normal((photos, WIDTH))).astype("f4"))


def test_each_label_has_evidence_only_for_its_own_kind():
    fitted = Prototypes.fit([shown(kind, seed=n) for n, kind in enumerate(KINDS[:3])], NOBODY)
    evidence = KINDS @ fitted.weights.T
    assert (evidence.diagonal() > 0.5).all()
    assert np.abs(evidence[~np.eye(4, 3, dtype=bool)]).max() < 0.2


def test_a_given_stranger_loses_more_evidence_than_its_look_alike():
    twin = normalize(KINDS[0] + KINDS[1])
    without, given = ([KINDS[0], twin] @ Prototypes.fit([shown(KINDS[0])], s).weights[0] for s in (NOBODY, twin[None]))
    assert given[1] < 0.5 * without[1]
    assert given[0] > 0.6 * without[0]


def test_an_enrolled_label_gets_the_prototype_that_training_would_give_it_and_changes_no_other():
    labels = [shown(kind, seed=n) for n, kind in enumerate(KINDS)]
    before = Prototypes.fit(labels[:3], NOBODY)
    after = before.with_examples(3, labels[3])
    assert after.weights[3] == pytest.approx(Prototypes.fit(labels, NOBODY).weights[3], abs=1e-4)
    assert (after.without(3).weights == before.weights).all()


def test_more_photos_of_a_label_count_as_if_they_had_come_together():
    whole = shown(KINDS[0], 8)
    first, rest = (Shown(whole.views[part], whole.surroundings[part]) for part in (slice(3), slice(3, None)))
    stored = Prototypes.from_bytes(Prototypes.fit([first], NOBODY).to_bytes())
    expected = Prototypes.fit([whole], NOBODY).traits[0, :2]
    assert stored.with_examples(0, rest).traits[0, :2] == pytest.approx(expected, abs=0.01)


def test_whitening_shrinks_what_varies_in_all_pictures_and_its_graph_agrees():
    rng = np.random.default_rng(0)
    features = (3 + rng.standard_normal((500, WIDTH)) + 30 * rng.standard_normal((500, 1)) * KINDS[0]).astype("f4")
    whitened = (whitening := Whitening.fit(features))(features)
    assert np.abs(whitened @ KINDS[0]).mean() < 0.3 * np.abs(normalize(features - 3) @ KINDS[0]).mean()
    assert load_graph(whitening_graph(whitening))(features=features)[0] == pytest.approx(whitened, abs=2e-3)
