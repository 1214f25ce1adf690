"""Segmenting a picture into regions of like colour, in spite of noise.

>>> regions = segment(cv2.imread("shelf.jpg"), method="markov").regions
"""

from typing import NamedTuple

import cv2
import numpy as np

from edge_agent.errors import FalcnError, PictureError
from edge_agent.pictures import Image
from trainer.arrays import Array
from trainer.segmenting.methods import METHODS
from trainer.segmenting.seeding import first_memberships

__all__ = ["METHODS", "Segmentation", "segment"]

MOST_REGIONS = 32
_WORKING_PIXELS = 1 << 19
_SETTLED = 2e-3
"""The mean share of a pixel that still moves to another cluster in an iteration."""


class Segmentation(NamedTuple):
    """Each pixel's region, numbered from the largest to the smallest, and the iterations that it took."""

    regions: Array
    iterations: int


def segment(picture: Image, method: str = "markov", regions: int | None = None, iterations: int = 40) -> Segmentation:
    """Split a BGR `uint8` picture into at most `regions`, or into as many as it seems to have."""
    if getattr(picture, "dtype", None) != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
        raise PictureError("a picture to segment must be a BGR uint8 array of height x width x 3")
    if method not in METHODS:
        raise FalcnError(f"no method is named '{method}': choose from {', '.join(METHODS)}")
    if regions is not None and not 1 <= regions <= MOST_REGIONS:
        raise FalcnError(f"the number of regions must be from 1 to {MOST_REGIONS}, not {regions}")
    codes = np.array(cv2.split(cv2.cvtColor(_workable(picture), cv2.COLOR_BGR2Lab)))
    shares, done = first_memberships(codes, regions), 0
    for better in METHODS[method](codes, shares):
        moved = cv2.norm(better.ravel(), shares.ravel(), cv2.NORM_L1) / 2 / codes[0].size
        shares, done = better, done + 1
        if moved < _SETTLED or done >= iterations:
            break
    return Segmentation(_by_size(_best(shares, picture.shape[1::-1])), done)


def _workable(picture: Image) -> Array:
    """Skipping pixels, unlike averaging them, leaves an impulse an impulse."""
    scale = min(1, (_WORKING_PIXELS / picture[..., 0].size) ** 0.5)
    size = [max(1, round(side * scale)) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_NEAREST_EXACT)


def _best(shares: Array, size: tuple[int, ...]) -> Array:
    """Each pixel's best cluster at the full size, for which only one plane at a time is enlarged."""
    best, most = np.zeros(size[::-1], np.uint8), np.zeros(size[::-1], np.float32)
    for cluster, plane in enumerate(shares):
        share = cv2.resize(plane, size)
        best[share > most] = cluster
        np.maximum(most, share, out=most)
    return best


def _by_size(clusters: Array) -> Array:
    sizes = cv2.calcHist([clusters], [0], None, [256], [0, 256]).ravel()
    return np.asarray(cv2.LUT(clusters, (-sizes).argsort(kind="stable").argsort().astype(np.uint8)))
