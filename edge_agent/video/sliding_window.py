"""Sliding-window search, for things that background subtraction cannot find."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from edge_agent.pictures.boxes import clip_box, containment, expand_box
from edge_agent.results import Box

_HEIGHTS = (0.24, 0.34, 0.5, 0.72)
_STRIDE = 0.45
_MISSES = 3
"""The search ends when this many of the best windows have held nothing."""
_MOVES = np.array([(-1, 0, -1, 0), (1, 0, 1, 0), (0, -1, 0, -1), (0, 1, 0, 1), (1, 1, -1, -1), (-1, -1, 1, 1)])
_STEPS = (0.14, 0.07)


def search(area: Box, shape: float, rate: Callable[[Box], float], take: Callable[[Box], bool]) -> Iterator[None]:
    """Rate windows over the area, and offer the best to `take`. It yields after each step, to be spread over frames.

    `shape` is a window's width over its height, both as fractions of the frame.
    """
    rated = []
    for window in _windows(area, shape):
        rated.append((rate(window), window))
        yield
    misses = 0
    while rated and misses < _MISSES:
        best = start = max(rated)
        for step, move in product(_STEPS, _MOVES):
            left, top, right, bottom = best[1]
            window = clip_box(*(best[1] + step * move * ((right - left, bottom - top) * 2)))
            best = max(best, (rate(window), window))
            yield
        misses += not take(best[1])
        rated = [pair for pair in rated if max(containment(pair[1], start[1]), containment(pair[1], best[1])) < 0.5]
        yield


def _windows(area: Box, shape: float) -> Iterator[Box]:
    left, top, right, bottom = expand_box(area, 0.1)
    for height in _HEIGHTS:
        width = height * shape
        if height <= bottom - top or width <= right - left:
            for x, y in product(_centers(left, right, width), _centers(top, bottom, height)):
                yield clip_box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)


def _centers(start: float, end: float, extent: float) -> list[float]:
    room = max(end - start - extent, 0) / 2
    count = round(2 * room / (_STRIDE * extent)) + 1
    return [(start + end) / 2 + room * place for place in (np.linspace(-1, 1, count) if count > 1 else [0])]
