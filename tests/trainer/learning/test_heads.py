import numpy as np
import pytest

from edge_agent.errors import FalcnError
from trainer.learning.heads import check_head, choose_head, two_folds, validation_error
from trainer.learning.naming import Examples
from trainer.learning.rbf import RBFNetwork


def examples(labels, seed):
    rng = np.random.default_rng(seed)
    photos = rng.standard_normal((labels.max() + 1, 32))[labels] + 0.7 * rng.standard_normal((len(labels), 32))
    return Examples((photos[:, None] + 0.3 * rng.standard_normal((len(labels), 3, 32))).astype("f4"), labels)


GALLERY, STRANGERS = examples(np.repeat(np.arange(5), [6, 5, 4, 2, 1]), 0), examples(np.arange(20) // 2, 1)


def test_the_default_is_the_plain_network():
    assert choose_head(GALLERY, STRANGERS, seed=3).get_params() == RBFNetwork(random_state=3).get_params()


def test_cuckoo_search_lowers_the_error_on_held_out_photos():
    tuned, splits = choose_head(GALLERY, STRANGERS, kernel="multiquadric", cuckoo=True), two_folds(GALLERY, STRANGERS)
    assert tuned.kernel == "multiquadric"
    assert validation_error(tuned, splits) < validation_error(RBFNetwork(kernel="multiquadric"), splits)


def test_tuning_needs_a_photo_to_hold_out():
    with pytest.raises(FalcnError, match="two or more"):
        choose_head(examples(np.arange(3), 0), STRANGERS, cuckoo=True)


@pytest.mark.parametrize(
    "choices",
    [
        ("svm", "gaussian", False),
        ("rbf", "cubic", False),
        ("falcn", "gaussian", True),
        ("falcn", "multiquadric", False),
    ],
)
def test_choices_that_mean_nothing_are_refused(choices):
    with pytest.raises(FalcnError):
        check_head(*choices)
