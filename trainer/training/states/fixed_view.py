"""Telling from a gallery's pixels whether it shows one fixed view."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge_agent.encoders.backbone import STRIDE, grid_of, prepare
from edge_agent.pictures import Image
from trainer.arrays import Array

_TEXTURED = 6.0
"""The standard deviation, in levels, from which a cell shows more than a plain surface."""
_SAME_PATTERN = 0.75
_MOST_PHOTOS, _STILL = 0.8, 0.98
_LEAST_SHARED, _MOST_CHANGING = 0.05, 0.45
"""The shares of the cells that must show the same pattern in most photos, and that may differ in many."""


def is_fixed_view(photos: Sequence[Image]) -> bool:
    """Whether the photos have one shape, and share scenery in the same place. A plain backdrop is no scenery."""
    if len({round(photo.shape[1] / photo.shape[0], 2) for photo in photos}) > 1:
        return False
    alike, agree, textured = _compare(photos)
    shared, changing = (alike.mean(axis=0) >= _MOST_PHOTOS) & textured, agree.mean(axis=0) < _MOST_PHOTOS
    return bool(shared.mean() >= _LEAST_SHARED and changing.mean() <= _MOST_CHANGING)


def is_still(photos: Sequence[Image]) -> bool:
    """Whether photos of one fixed view all show the same, as those of an empty bay or a shut door do."""
    return bool(_compare(photos)[1].mean() >= _STILL)


def _compare(photos: Sequence[Image]) -> tuple[Array, Array, Array]:
    """As photos x cells: those like the median picture's, and those like it or plain. Then its textured cells."""
    patterns = np.array([_patterns(photo, grid_of(photos[0])) for photo in photos])
    typical = np.median(patterns, axis=0)
    contrasts, usual = patterns.std(axis=-1), typical.std(axis=-1)
    alike = (patterns * typical).mean(axis=-1) > _SAME_PATTERN * contrasts * usual
    return alike, alike | (np.maximum(contrasts, usual) < _TEXTURED), usual >= _TEXTURED


def _patterns(photo: Image, grid: tuple[int, int]) -> Array:
    """Each cell's grey pixels less their mean, as cells x pixels. The blur allows for a trembling camera."""
    gray = cv2.GaussianBlur(cv2.cvtColor(prepare(photo, grid), cv2.COLOR_BGR2GRAY), (0, 0), 1.2).astype(np.float32)
    cells = gray.reshape(grid[1], STRIDE, grid[0], STRIDE).swapaxes(1, 2).reshape(-1, STRIDE**2)
    return np.asarray(cells - cells.mean(axis=1, keepdims=True))
