"""Cuckoo search (Yang and Deb, 2009) for the minimum of a costly function on the unit cube."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trainer.arrays import Array

_EXPONENT = 1.5
_ABANDONED = 0.25
_STEP = 0.15


class SearchResult(NamedTuple):
    """The best point, and the least cost after each evaluation."""

    point: Array
    curve: list[float]


def cuckoo_search(
    cost: Callable[[Array], float], start: Array, evaluations: int, rng: np.random.Generator, nests: int = 4
) -> SearchResult:
    """Minimise `cost` on the unit cube, in so many `evaluations`.

    Each round, every nest's cuckoo takes a Lévy flight and lays its egg in a random nest, if it is the better one.
    Then the worst quarter of the nests is built anew. One nest starts at `start`, so the result is never worse.
    """
    points, costs = rng.random((nests, len(start))), np.full(nests, np.inf)
    points[0] = start
    curve: list[float] = []

    def lay(nest: int, point: Array) -> None:
        if len(curve) < evaluations:
            if (value := cost(point)) < costs[nest]:
                points[nest], costs[nest] = point, value
            curve.append(float(costs.min()))

    while len(curve) < evaluations:
        for nest in np.flatnonzero(np.isinf(costs)).tolist():
            lay(nest, points[nest].copy())
        for nest in range(nests):
            lay(int(rng.integers(nests)), _reflect(points[nest] + _STEP * levy_steps(len(start), rng)))
        worst = np.argsort(costs)[nests - int(_ABANDONED * nests) :]
        points[worst], costs[worst] = rng.random((len(worst), len(start))), np.inf
    return SearchResult(points[costs.argmin()], curve)


def levy_steps(count: int, rng: np.random.Generator) -> Array:
    """Draw `count` steps of a Lévy flight by Mantegna's method: mostly short ones, and a few very long."""
    b = _EXPONENT
    spread = math.gamma(1 + b) * math.sin(math.pi * b / 2) / (math.gamma((1 + b) / 2) * b * 2 ** ((b - 1) / 2))
    return np.asarray(rng.standard_normal(count) * (spread / np.abs(rng.standard_normal(count))) ** (1 / b))


def _reflect(point: Array) -> Array:
    """Clipping would waste the long flights on the cube's faces."""
    return np.asarray(1 - np.abs(1 - point % 2))
