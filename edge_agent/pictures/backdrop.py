"""Segmenting things from a plain backdrop, by a Gaussian filter and Otsu's threshold."""

from typing import NamedTuple

import cv2
import numpy as np

from edge_agent.pictures import Image
from edge_agent.pictures.masks import Mask

_SAMPLES = 12
_BORDER = np.flatnonzero(np.pad(np.zeros((_SAMPLES - 2, _SAMPLES - 2)), 1, constant_values=1))
_PLAIN_SHARE = 0.7
"""Of the picture's border. A thing may touch the rest."""
_MOST_SPREAD = 18
_CAP = 56
"""Larger differences count as this, or Otsu would part a thing's bright half from its dim one."""


class Backdrop(NamedTuple):
    """A plain background's BGR colour, and the grey levels by which noise and shading stray from it."""

    color: tuple[int, int, int]
    spread: int


def find_backdrop(picture: Image, most_covered: float = 1.0) -> Backdrop | None:
    """Estimate a picture's plain backdrop from its border.

    Gives None if the border has no one colour, or if things cover more than the share `most_covered` of the picture.
    """
    samples = cv2.resize(picture, (_SAMPLES, _SAMPLES)).reshape(-1, 3).astype(np.int16)
    color = np.sort(samples[_BORDER], axis=0)[len(_BORDER) // 2]
    apart = np.abs(samples - color).max(axis=1)
    spread = int(np.sort(apart[_BORDER])[int(_PLAIN_SHARE * len(_BORDER))])
    if spread > _MOST_SPREAD or np.count_nonzero(apart > 2 * _MOST_SPREAD) > most_covered * len(apart):
        return None
    blue, green, red = color.tolist()
    return Backdrop((blue, green, red), spread)


def foreground_mask(picture: Image, backdrop: Backdrop) -> Mask:
    """Give a mask of the pixels that differ from the backdrop."""
    blue, green, red = cv2.split(cv2.absdiff(cv2.GaussianBlur(picture, (3, 3), 0), np.array([*backdrop.color, 0.0])))
    apart = cv2.max(cv2.max(blue, green), red).clip(max=_CAP)
    level = max(0.6 * cv2.threshold(apart, 0, 255, cv2.THRESH_OTSU)[0], 10 + 1.5 * backdrop.spread)
    things = cv2.threshold(apart, level, 255, cv2.THRESH_BINARY)[1]
    return np.asarray(cv2.morphologyEx(things, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)))
