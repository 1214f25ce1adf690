import numpy as np
import pytest

from trainer.training.calibration import LEAST_EVIDENCE, label_scale
from trainer.training.validation import FoldPredictions, Validation


def answers(highest, photos=200):
    evidence = np.random.default_rng(0).uniform(0, highest, (photos, 20))
    return FoldPredictions(np.arange(photos), np.zeros(evidence.shape, int), evidence)


def threshold(held_out, strangers, rate=0.05, closed_set=False, own=0, labels=40):
    return label_scale(Validation(answers(1, 0), held_out, strangers, labels), own, rate, closed_set).threshold


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.2])
def test_held_out_labels_pass_at_about_the_rate(rate):
    held_out = answers(0.8)
    assert rate / 2 < (held_out.evidence > threshold(held_out, answers(0.1), rate)).mean() <= rate


def test_a_closed_set_counts_only_unrelated_pictures():
    assert threshold(answers(0.8), answers(0.3), closed_set=True) == pytest.approx(0.285, abs=0.01)


def test_the_users_few_strangers_are_not_outvoted():
    strangers = answers(0.1)
    strangers.evidence[:5] = 0.7
    assert threshold(answers(0.2), strangers, own=5) >= 0.7


def test_two_similar_labels_stay_nameable_unless_a_lower_rate_is_asked():
    assert threshold(answers(0.9), answers(0.1), labels=2) == 0.3
    assert threshold(answers(0.9), answers(0.1), labels=2, rate=0.01) > 0.85


def test_easy_strangers_leave_the_floor():
    assert threshold(answers(1, 0), answers(0.01)) == LEAST_EVIDENCE
