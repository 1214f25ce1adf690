import numpy as np
import pytest

from edge_agent.recognition.voting import majority_vote


def count(*ballots):
    return majority_vote(np.array(ballots, np.float32), len(ballots))


def test_the_majority_beats_one_confident_member():
    evidence = count([0.0, 1.0], [0.3, 0.2], [0.3, 0.2])
    assert evidence.argmax() == 0
    assert evidence[0] == pytest.approx(0.2)  # the doubter counts against the threshold


def test_a_tie_goes_to_the_higher_score():
    assert count([0.5, 0.1, 0.0], [0.1, 0.9, 0.0], [0.0, 0.0, 0.6]).argmax() == 1


def test_a_label_that_nobody_chose_cannot_win():
    assert count([0.6, 0.0, 0.5], [0.0, 0.7, 0.5]).argmax() == 1


@pytest.mark.parametrize(("choices", "asked"), [([0, 0, 1], 2), ([0, 1, 0], 3), ([0, 0], 2), ([1, 1, 1, 0, 0], 3)])
def test_members_are_skipped_once_the_vote_is_decided(choices, asked):
    ballots = iter(np.eye(2, dtype=np.float32)[choices])
    majority_vote(ballots, len(choices))
    assert len(choices) - len(list(ballots)) == asked


def test_the_elected_label_leads_alone():
    """The agent breaks a tie by the labels' numbers."""
    evidence = count([0.0, 1.0], [0.3, 0.2], [0.3, 0.2])
    assert evidence[0] > evidence[1]
