import numpy as np
import pytest

from edge_agent.modelfile.manifest import Scale
from edge_agent.recognition.decision import Decision

ALL = np.arange(3)


def test_the_head_picks_the_winner_and_its_own_threshold_scores_it():
    decision = Decision(Scale(0.1, 0.05, offsets=[0.0, 0.2, 0.0], carry=0.5), 3)
    verdict = decision.first(ALL, np.array([0.1, 0.4, 0.0]), np.array([0.5, 0.1, -0.1]))
    assert verdict.winner == 1
    assert [decision.score(margin) for margin in verdict.margins] == [0.5, 0.5, 0.018]


def test_a_model_without_prototypes_has_one_threshold_for_its_head():
    decision = Decision(Scale(0.3, 0.1), 3)
    verdict = decision.first(ALL[1:], np.array([0.4, 0.2]), 0.0)
    assert [decision.score(margin) for margin in verdict.margins] == [0.7311, 0.2689]


def test_a_second_look_can_change_the_winner():
    first = Decision(Scale(0.0, 1.0), 3).first(ALL, np.array([0.3, 0.2, 0.0]), 0.0)
    second = Decision(Scale(0.5, 1.0, carry=0.5), 3).second(ALL, first, np.array([0.1, 0.6, 0.0]))
    assert (second.winner, second.margin) == (1, pytest.approx(0.2))


def test_pooled_views_raise_the_same_winner_at_a_discount_and_change_nothing_else():
    decision = Decision(Scale(0.0, 0.1), 3)
    own, *pooled = (
        decision.first(ALL, np.array(head), 0.0) for head in ([1, 0, 0], [2, 0, 0], [1.05, 0, 0], [0, 3, 0])
    )
    verdicts = [decision.borne_out(own, other, discount=1) for other in pooled]
    assert [(v.winner, v.margin) for v in verdicts] == [(0, pytest.approx(1.9)), (0, 1), (0, 1)]


def test_thresholds_for_other_labels_are_refused():
    with pytest.raises(ValueError, match="thresholds"):
        Decision(Scale(0.0, 1.0, offsets=[0.1]), 3)
