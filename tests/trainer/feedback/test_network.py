import numpy as np
from scipy.optimize import check_grad

from trainer.feedback.network import BagNetwork


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    network, lesson = BagNetwork(rng.normal(size=8)), (rng.random((12, 5, 8)), rng.random(12) < 0.5)
    loss, gradient = (lambda weights, part=part: network.loss(weights, *lesson)[part] for part in (0, 1))
    assert check_grad(loss, gradient, rng.normal(size=81)) < 1e-4


def test_verdicts_on_bags_teach_it_the_region_and_the_input_that_matter():
    rng = np.random.default_rng(0)
    bags, relevant, places = rng.uniform(0, 0.5, (200, 5, 8)), np.arange(200) % 2 == 0, rng.integers(5, size=200)
    bags[relevant, places[relevant], 3] = 0.9
    network = BagNetwork(np.eye(8)[0])
    before, odds = (
        network.decision_function(bags[60:]),
        network.fit(bags[:60], relevant[:60]).decision_function(bags[60:]),
    )
    assert np.mean((before.argmax(axis=1) == places[60:])[::2]) < 0.5
    assert np.mean((odds.argmax(axis=1) == places[60:])[::2]) > 0.95
    assert np.mean((odds.max(axis=1) > 0) == relevant[60:]) > 0.95
