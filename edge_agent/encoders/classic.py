"""The FALCN paper's colour, texture and edge features. They need no weights."""

import cv2
import numpy as np

from edge_agent.pictures import Image
from edge_agent.runtime import Vectors

NAME = "classic"
SIZE = 96
_GRID = 3
_ANGLES = 8
_GRAY_LEVELS = 16


def encode(picture: Image) -> Vectors:
    """The features of a clean, square picture."""
    smooth = np.asarray(cv2.GaussianBlur(picture, (3, 3), 0), np.uint8)
    gray = np.asarray(cv2.cvtColor(smooth, cv2.COLOR_BGR2GRAY), np.uint8)
    half = np.asarray(cv2.pyrDown(gray), np.uint8)
    levels = (gray, half, np.asarray(cv2.pyrDown(half), np.uint8))
    return np.concatenate([colors(smooth), texture(gray), *map(edges, levels)], dtype=np.float32)


def colors(picture: Image) -> Vectors:
    """The joint histogram of 6 hues, 3 saturations and 3 values, for the whole picture and for its middle."""
    hsv = cv2.cvtColor(picture, cv2.COLOR_BGR2HSV)
    margin = len(hsv) // 4
    areas = (hsv, hsv[margin:-margin, margin:-margin])
    counts = [cv2.calcHist([area], [0, 1, 2], None, [6, 3, 3], [0, 180, 0, 256, 0, 256]) for area in areas]
    return np.concatenate([_root_shares(np.asarray(count, np.float32)) for count in counts])


def texture(gray: Image) -> Vectors:
    """Entropy and maximum of the grey levels' co-occurrence: across, down and along both diagonals."""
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
    """How much edge runs at each angle, in the whole picture and in each cell of a grid."""
    strength, angle = cv2.cartToPolar(cv2.Sobel(gray, cv2.CV_32F, 1, 0), cv2.Sobel(gray, cv2.CV_32F, 0, 1))
    band = np.arange(len(gray)) * _GRID // len(gray)
    # Bins are centred on the axes, where made things have their edges, and ignore which side is the brighter.
    bins = (angle * (_ANGLES / np.pi) + 0.5).astype(np.intp) % _ANGLES + _ANGLES * (band[:, None] * _GRID + band)
    cells = np.bincount(bins.ravel(), strength.ravel(), _GRID**2 * _ANGLES).reshape(-1, _ANGLES).astype(np.float32)
    return np.concatenate([_root_shares(cells.sum(axis=0)), _root_shares(cells)])


def _root_shares(counts: Vectors) -> Vectors:
    """A histogram as a unit vector, so that distance between two is Hellinger's."""
    return np.asarray(np.sqrt(counts.ravel() / (counts.sum() + 1e-6)))
