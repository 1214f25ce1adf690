import numpy as np
import pytest

from trainer.training.calibration import label_raises, threshold_odds
from trainer.training.scorers import Answers
from trainer.training.validation import FoldPredictions, Validation


def answers(shift, photos=400):
    """Strangers that lie so far above those of the prior."""
    odds = np.random.default_rng(0).logistic(shift, 1, (photos, 20))
    return FoldPredictions(np.arange(photos), np.zeros(odds.shape, int), odds)


def threshold(lookalikes, kinds, rate=0.05, unrelated=-9, closed_set=False, measured=True):
    validation = Validation(answers(0, 0), lookalikes, answers(unrelated), kinds)
    return threshold_odds(validation, rate, closed_set=closed_set, measured=measured)


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.2])
def test_one_label_gets_the_priors_threshold(rate):
    assert (answers(0).odds > threshold(answers(0, 0), 0, rate)).mean() == pytest.approx(rate, rel=0.2)


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.2])
def test_very_many_held_out_labels_overrule_the_prior(rate):
    assert (answers(3).odds > threshold(answers(3), 10_000, rate)).mean() == pytest.approx(rate, rel=0.25)


def test_two_twins_hardly_move_the_threshold_unless_the_encoder_has_no_prior():
    prior = threshold(answers(0, 0), 0)
    assert prior < threshold(answers(6), 2) < prior + 0.5 < threshold(answers(6), 2, measured=False)


def test_one_pair_of_twins_does_not_silence_forty_labels():
    lookalikes = answers(0)
    lookalikes.odds[:20] = 10
    assert threshold(lookalikes, 40) < threshold(answers(0), 40) + 0.5


def test_labels_that_are_all_unlike_do_not_lower_the_threshold():
    assert threshold(answers(-3), 100) == threshold(answers(0, 0), 0)


def test_a_closed_set_counts_only_unrelated_pictures():
    odds = threshold(answers(5), 40, unrelated=-3, closed_set=True)
    assert (answers(-3).odds > odds).mean() == pytest.approx(0.01, rel=0.3)


def test_only_the_labels_that_the_users_strangers_are_taken_for_pay_for_them():
    strangers = Answers(np.repeat([[0], [2]], 20, axis=1), np.stack([np.linspace(5, 6, 20), np.full(20, -1.0)]))
    raises = label_raises(Validation(answers(0, 0), answers(0, 0), answers(-9), 0), strangers, 3, 3.0, 0.05)
    assert raises[0] == pytest.approx(2.9, abs=0.1)
    assert raises[1:].tolist() == [0, 0]


def test_an_unrelated_picture_that_resembles_one_label_leaves_the_others_alone():
    validation = Validation(answers(0, 0), answers(0, 0), unrelated := answers(-20), 0)
    unrelated.odds[:40], unrelated.labels[:40] = 6, 1
    assert label_raises(validation, answers(0, 0), 3, 3.0, 0.05).tolist() == [0, 3, 0]
