"""The FALCN paper's features: colour, texture, edges and random convolutions. They need no download."""

from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_agent.pictures import Image
from edge_agent.runtime import Vectors

NAME = "classic"
SIZE = 96
_GRID = 3
_ANGLES = 8
_GRAY_LEVELS = 16
_FILTERS = 24
_COLOR_SHARE = 0.4
"""How much of a patch's mean colour the random filters see. They are blind to its mean brightness."""


def encode(picture: Image) -> Vectors:
    """Compute the feature vector of a clean, square BGR picture."""
    return np.concatenate(list(describe(picture).values()), dtype=np.float32)


def describe(picture: Image) -> dict[str, Vectors]:
    """Compute each kind of feature of a picture, by name. The kinds' weights were chosen by cross-validation."""
    smooth = blur(picture)
    hsv = np.asarray(cv2.cvtColor(smooth, cv2.COLOR_BGR2HSV), np.uint8)
    gray = np.asarray(cv2.cvtColor(smooth, cv2.COLOR_BGR2GRAY), np.uint8)
    half = np.asarray(cv2.pyrDown(gray), np.uint8)
    centered = cv2.cvtColor(smooth, cv2.COLOR_BGR2YCrCb).astype(np.float32) - 128
    shrunk = (cv2.resize(centered, (len(picture) // by,) * 2, interpolation=cv2.INTER_AREA) for by in (2, 4))
    return {
        "colors": 0.7 * colors(hsv, (6, 3, 3)),
        "finer hues": 0.7 * colors(hsv, (18, 3, 1)),
        "co-occurrence": texture(gray),
        "edge angles": edges(gray),
        "coarser gradients": np.concatenate([edges(half), edges(np.asarray(cv2.pyrDown(half), np.uint8))]),
        "random convolutions": 2 * np.concatenate([patterns(np.asarray(level, np.float32)) for level in shrunk]),
    }


def blur(picture: Image) -> Image:
    """Apply the 3 x 3 Gaussian filter that comes before every feature."""
    return np.asarray(cv2.GaussianBlur(picture, (3, 3), 0), np.uint8)


def colors(hsv: Image, bins: tuple[int, int, int]) -> Vectors:
    """Compute the joint HSV histogram with these `bins`, for the whole picture and for its middle."""
    margin = len(hsv) // 4
    areas = (hsv, hsv[margin:-margin, margin:-margin])
    counts = [cv2.calcHist([area], [0, 1, 2], None, bins, [0, 180, 0, 256, 0, 256]) for area in areas]
    return np.concatenate([_root_shares(np.asarray(count, np.float32)) for count in counts])


def texture(gray: Image) -> Vectors:
    """Compute the entropy and maximum of the grey-level co-occurrence matrix: across, down and along both diagonals."""
    pairs = (
        (gray[:, :-2], gray[:, 2:]),
        (gray[:-2], gray[2:]),
        (gray[:-2, :-2], gray[2:, 2:]),
        (gray[:-2, 2:], gray[2:, :-2]),
    )
    counts = np.array([cv2.calcHist(pair, [0, 1], None, [_GRAY_LEVELS] * 2, [0, 256] * 2).ravel() for pair in pairs])
    shares = counts / counts.sum(axis=1, keepdims=True)
    entropy = -(shares * np.log(shares + 1e-9)).sum(axis=1) / np.log(shares.shape[1])
    return np.concatenate([entropy / 2, shares.max(axis=1) / 2], dtype=np.float32)


def edges(gray: Image) -> Vectors:
    """Compute histograms of oriented gradients, for the whole picture and for each cell of a grid."""
    strength, angle = cv2.cartToPolar(cv2.Sobel(gray, cv2.CV_32F, 1, 0), cv2.Sobel(gray, cv2.CV_32F, 0, 1))
    # Bins are centred on the axes, where made things have their edges, and ignore which side is the brighter.
    bins = (angle * (_ANGLES / np.pi) + 0.5).astype(np.intp) % _ANGLES + _ANGLES * _cells(len(gray), _GRID)
    cells = np.bincount(bins.ravel(), strength.ravel(), _GRID**2 * _ANGLES).reshape(-1, _ANGLES).astype(np.float32)
    return np.concatenate([_root_shares(cells.sum(axis=0)), _root_shares(cells)])


def patterns(levels: Vectors) -> Vectors:
    """Count how often each random filter, or its negative, responds most strongly in each quarter of a YCrCb picture.

    Counting the winners tells much more than the mean answers do, which all rise and fall with the contrast.
    """
    patches = sliding_window_view(levels, (3, 3, 3))
    answers = patches.reshape(-1, 27) @ _random_filters()
    winners = np.abs(answers).argmax(axis=1)
    strongest = answers[np.arange(len(answers)), winners]
    bins = 2 * (winners + _FILTERS * _cells(len(patches), 2).ravel()) + (strongest > 0)
    return _root_shares(np.bincount(bins, np.sqrt(np.abs(strongest)), 8 * _FILTERS).astype(np.float32))


@cache
def _random_filters() -> Vectors:
    # Model files depend on these numbers, and only the legacy generator gives the same in every release of NumPy.
    weights = np.random.RandomState(0).standard_normal((9, 3, _FILTERS))
    weights -= weights.mean(axis=0) * [[1], [1 - _COLOR_SHARE], [1 - _COLOR_SHARE]]
    return np.asarray(weights / np.linalg.norm(weights, axis=(0, 1)), np.float32).reshape(27, _FILTERS)


@cache
def _cells(side: int, grid: int) -> NDArray[np.intp]:
    """The number of each pixel's cell in a grid."""
    band = np.arange(side) * grid // side
    return band[:, None] * grid + band


def _root_shares(counts: Vectors) -> Vectors:
    """A histogram as a unit vector, so that distance between two is Hellinger's."""
    return np.asarray(np.sqrt(counts.ravel() / (counts.sum() + 1e-6)))
