import numpy as np
import pytest

from edge_agent.errors import FalcnError
from trainer.estimators.rbf import RBFNetwork
from trainer.training import Settings
from trainer.training.examples import Examples
from trainer.training.methods import choose_head
from trainer.training.methods.tuning import tune, two_folds, validation_error


def examples(labels, seed):
    rng = np.random.default_rng(seed)
    photos = rng.standard_normal((labels.max() + 1, 32))[labels] + 0.7 * rng.standard_normal((len(labels), 32))
    return Examples((photos[:, None] + 0.3 * rng.standard_normal((len(labels), 3, 32))).astype("f4"), labels)


GALLERY, STRANGERS = examples(np.repeat(np.arange(5), [6, 5, 4, 2, 1]), 0), examples(np.arange(20) // 2, 1)


def test_the_default_is_the_plain_network():
    assert choose_head(Settings(seed=3)).get_params() == RBFNetwork(random_state=3).get_params()


def test_cuckoo_search_lowers_the_error_on_held_out_photos():
    tuned = tune(RBFNetwork(kernel="multiquadric"), splits := two_folds(GALLERY, STRANGERS))
    assert tuned.kernel == "multiquadric"
    assert validation_error(tuned, splits) < validation_error(RBFNetwork(kernel="multiquadric"), splits)


def test_tuning_needs_a_photo_to_hold_out():
    with pytest.raises(FalcnError, match="two or more"):
        two_folds(examples(np.arange(3), 0), STRANGERS)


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
        Settings(**dict(zip(["head", "kernel", "cuckoo"], choices, strict=True)))
