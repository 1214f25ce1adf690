"""Multiple-instance learning: a small sigmoid network learns from verdicts on whole pictures which regions matter."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from trainer.arrays import Array

_SLOPE, _MIDDLE = 4.0, 0.4
_HIDDEN_PENALTY, _OUTPUT_PENALTY = 1.0, 0.02
_ITERATIONS = 25


class BagNetwork:
    """A multiple-instance classifier in which a bag is as relevant as its best region.

    It has inputs from 0 to 1, as many hidden units, and one output.

    At first each hidden unit watches one input, and the output weighs them by `prior`. A few dozen verdicts cannot
    settle so many weights, so `fit` is regularised towards that start.
    """

    def __init__(self, prior: Array) -> None:
        width = len(prior)
        # A row for each hidden unit and one for the output, each with its bias last.
        self._start = np.zeros((width + 1, width + 1))
        self._start[:-1, :-1], self._start[:-1, -1] = _SLOPE * np.eye(width), -_SLOPE * _MIDDLE
        self._start[-1, :-1] = prior
        self._penalties = np.append(np.full(width, _HIDDEN_PENALTY), _OUTPUT_PENALTY)[:, None]
        self.weights_ = self._start

    def fit(self, bags: Array, relevant: Array) -> "BagNetwork":
        """Fit to `bags`, which is bags x regions x inputs, and to whether each bag is `relevant`."""
        options = {"maxiter": _ITERATIONS}
        found = minimize(self.loss, self._start.ravel(), (bags, relevant), "L-BFGS-B", jac=True, options=options)
        self.weights_ = found.x.reshape(self._start.shape)
        return self

    def decision_function(self, bags: Array) -> Array:
        """Give the log odds that each region is relevant, as bags x regions."""
        return _forward(self.weights_, bags)[1]

    def loss(self, flat_weights: Array, bags: Array, relevant: Array) -> tuple[float, Array]:
        """Give the cross-entropy plus the L2 penalty, and its gradient through each bag's best region only."""
        weights = flat_weights.reshape(self._start.shape)
        hidden, odds = _forward(weights, bags)
        best = np.arange(len(bags)), odds.argmax(axis=1)
        inputs, hidden, odds = bags[best], hidden[best], odds[best]
        errors = expit(odds) - relevant
        hidden_errors = errors[:, None] * weights[-1, :-1] * (0.25 - hidden**2)
        gradient = np.block(
            [[hidden_errors.T @ inputs, hidden_errors.sum(axis=0)[:, None]], [errors @ hidden, errors.sum()]]
        )
        drift = weights - self._start
        loss = (np.logaddexp(0, odds) - relevant * odds).sum() + (self._penalties * drift**2).sum() / 2
        return float(loss), (gradient + self._penalties * drift).ravel()


def _forward(weights: Array, bags: Array) -> tuple[Array, Array]:
    hidden = expit(bags @ weights[:-1, :-1].T + weights[:-1, -1]) - 0.5
    return hidden, hidden @ weights[-1, :-1] + weights[-1, -1]
