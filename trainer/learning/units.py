"""The RBF network's arithmetic, which both training and enrolling use. It spares enrolling scikit-learn's import."""

from dataclasses import dataclass

import numpy as np

from trainer.learning.arrays import Array, squared_distances

KERNELS = ("gaussian", "polyharmonic", "multiquadric")
WINDOW = 0.5
TINY = 1e-12
"""Keeps the logarithm of a distance finite."""


@dataclass(frozen=True)
class Kernel:
    """A unit's response to a row, by `r = sqrt(gamma) * |row - centre|`.

    gaussian      exp(-r^2)
    polyharmonic  1 + r^degree if the degree is odd, and else 1 + r^degree ln r. The 1 is the spline's constant term
    multiquadric  sqrt(1 + r^2)

    The last two grow with distance, so they would name anything that is strange enough. A label's units are therefore
    seen through a window: `exp(-WINDOW * r^2)` of the nearest of them.
    """

    name: str
    gamma: float
    degree: int = 1

    def __post_init__(self) -> None:
        if self.name not in KERNELS:
            raise ValueError(f"kernel must be one of {', '.join(KERNELS)}, not {self.name!r}")
        if self.gamma <= 0 or self.degree < 1:
            raise ValueError(f"gamma must be above 0 and degree at least 1, not {self.gamma} and {self.degree}")

    @property
    def grows(self) -> bool:
        return self.name != "gaussian"

    def activations(self, rows: Array, centers: Array) -> Array:
        """The responses of one label's units, as rows x units."""
        return self.respond(squared_distances(rows, centers))

    def respond(self, squared: Array) -> Array:
        """The same from squared distances, with one label's units along the last axis."""
        r2 = self.gamma * squared
        if not self.grows:
            return np.asarray(np.exp(-r2))
        r2 = np.maximum(r2, TINY)
        if self.name == "multiquadric":
            shape = np.sqrt(1 + r2)
        else:
            shape = 1 + r2 ** (self.degree / 2) * (1 if self.degree % 2 else np.log(r2) / 2)
        return np.asarray(shape * np.exp(-WINDOW * r2.min(axis=-1, keepdims=True)))


def choose_links(own: Array, nearby: Array) -> Array:
    """A label's own units, then its nearest rivals', as many in all as `nearby` lists."""
    return np.concatenate([own, nearby[~np.isin(nearby, own)]])[: len(nearby)]


def fit_weights(hidden: Array, targets: Array, alpha: float, prior: Array | float = 0.0) -> Array:
    """Ridge regression, with the penalty on the distance from `prior`."""
    hidden = hidden.astype(np.float64)
    return np.linalg.solve(hidden.T @ hidden + alpha * np.eye(hidden.shape[1]), targets @ hidden + alpha * prior)
