"""The RBF network's arithmetic, which both training and enrolling use. It spares enrolling scikit-learn's import."""

import numpy as np

from trainer.learning.arrays import Array, squared_distances


def activations(rows: Array, centers: Array, gamma: float) -> Array:
    return np.asarray(np.exp(-gamma * squared_distances(rows, centers)))


def choose_links(own: Array, nearby: Array) -> Array:
    """A label's own units, then its nearest rivals', as many in all as `nearby` lists."""
    return np.concatenate([own, nearby[~np.isin(nearby, own)]])[: len(nearby)]


def fit_weights(hidden: Array, targets: Array, alpha: float, prior: Array | float = 0.0) -> Array:
    """Ridge regression, with the penalty on the distance from `prior`."""
    hidden = hidden.astype(np.float64)
    return np.linalg.solve(hidden.T @ hidden + alpha * np.eye(hidden.shape[1]), targets @ hidden + alpha * prior)
