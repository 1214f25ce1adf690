"""Tamura's six features of a texture, at three scales. They need no weights, and ignore colour.

Each runs from about 0 to 1, so that regularity and roughness can add them up. Training scales them to the gallery.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_agent.pictures import Image
from edge_agent.runtime import Vectors

NAME = "tamura"
SIZE = 128
FEATURES = ("coarseness", "contrast", "directionality", "line-likeness", "regularity", "roughness")
SCALES = 3

_WINDOWS = (2, 4, 8, 16, 32)
_ANGLES = 16
_LEAST_EDGE = 12
_LINE_STEP = 4
_REGULARITY_FACTOR = 0.25
_BINS = np.arange(_ANGLES)
_APART = np.abs((_BINS - _BINS[:, None] + _ANGLES // 2) % _ANGLES - _ANGLES // 2)
"""Bins between two directions, the shorter way round."""
_MOMENTS = (np.minimum(_APART[:, None], _APART) ** 2).reshape(-1, _ANGLES)
_PEAKS = _MOMENTS / _MOMENTS.mean(axis=1, keepdims=True)
"""For each choice of one peak or two, each bin's squared distance from the nearer. An even histogram sums to 1."""
_ALONG = np.rint(_LINE_STEP * np.array([np.cos(_BINS * np.pi / _ANGLES), -np.sin(_BINS * np.pi / _ANGLES)])).astype(int)
"""Rows and columns to the next point on an edge, for each direction of its gradient."""
_NO_EDGE = _ANGLES
_LEVELS = np.arange(256) / 255

Numbers = NDArray[np.float64]


def encode(picture: Image) -> Vectors:
    """Compute the `FEATURES` of a clean, square BGR picture at full, half and quarter size, as one vector."""
    levels = [np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8)]
    for _ in range(SCALES - 1):
        levels.append(np.asarray(cv2.pyrDown(levels[-1]), np.uint8))
    return np.concatenate([describe(gray) for gray in levels], dtype=np.float32)


def describe(gray: Image) -> Numbers:
    """Compute the six `FEATURES` of a grey picture."""
    directions = _directions(gray)
    measures = np.array(
        [
            _counts(_best_windows(gray), len(_WINDOWS)) @ _WINDOWS / _WINDOWS[-1],
            _contrast(_counts(gray, len(_LEVELS))),
            _directionality(_counts(directions, _ANGLES)),
            _counts(_turns(directions), _ANGLES) @ np.cos(2 * np.pi * _BINS / _ANGLES),
        ]
    )
    whole, quarters = measures[:, 0], measures[:, 1:]
    regularity = 1 - _REGULARITY_FACTOR * quarters.std(axis=1).sum()
    return np.array([*whole, regularity, whole[0] + whole[1]])


def _counts(codes: Image, count: int) -> Numbers:
    """Each code's share of the whole picture and of each quarter, as five rows. Codes from `count` up are left out."""
    y, x = codes.shape[0] // 2, codes.shape[1] // 2
    parts = codes[:y, :x], codes[:y, x:], codes[y:, :x], codes[y:, x:]
    quarters = np.array([cv2.calcHist([part], [0], None, [count], [0, count]).ravel() for part in parts], np.float64)
    counts = np.vstack([quarters.sum(axis=0), quarters])
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))


def _best_windows(gray: Image) -> Image:
    """For each pixel, the number of the window whose mean differs most between the pixel's two sides."""
    (height, width), margin = gray.shape, _WINDOWS[-1] // 2
    padded = cv2.copyMakeBorder(gray, margin, margin, margin, margin, cv2.BORDER_REFLECT)
    best = np.zeros(gray.shape, np.float32)
    numbers = np.zeros(gray.shape, np.uint8)
    for number, window in enumerate(_WINDOWS):
        means = cv2.boxFilter(padded, cv2.CV_32F, (window, window), borderType=cv2.BORDER_REFLECT)
        low, high = margin - window // 2, margin + window // 2
        rows, columns = means[margin:-margin], means[:, margin:-margin]
        across = cv2.absdiff(rows[:, low : low + width], rows[:, high : high + width])
        down = cv2.absdiff(columns[low : low + height], columns[high : high + height])
        difference = np.maximum(across, down)
        np.maximum(numbers, (difference >= best) * np.uint8(number), out=numbers)
        np.maximum(best, difference, out=best)
    return numbers


def _contrast(histograms: Numbers) -> Numbers:
    """The standard deviation over the fourth root of the kurtosis, doubled so that black and white give 1."""
    squares = (_LEVELS - histograms @ _LEVELS[:, None]) ** 2
    variance, fourth_moment = (histograms * squares).sum(axis=1), (histograms * squares**2).sum(axis=1)
    return np.asarray(2 * variance / (fourth_moment**0.25 + 1e-9))


def _directions(gray: Image) -> Image:
    """Each pixel's bin of gradient direction by Prewitt's operators, or `_NO_EDGE`."""
    slope, flat = np.array([-1, 0, 1], np.float32), np.ones(3, np.float32)
    across, down = cv2.sepFilter2D(gray, cv2.CV_32F, slope, flat), cv2.sepFilter2D(gray, cv2.CV_32F, flat, slope)
    bins = (cv2.phase(across, down) * (_ANGLES / np.pi) + 0.5).astype(np.uint8) & (_ANGLES - 1)
    weak = np.abs(across) + np.abs(down) < 2 * _LEAST_EDGE
    return np.asarray(np.maximum(bins, weak * np.uint8(_NO_EDGE)))


def _directionality(histograms: Numbers) -> Numbers:
    """One less the second moment about the peaks: 1 if all edges run one way or two, and 0 if they run every way.

    Of one peak and two, it takes the reading that fits better, so that it does not jump as a second peak grows.
    """
    return np.asarray(histograms.sum(axis=1) - (histograms @ _PEAKS.T).min(axis=1))


def _turns(directions: Image) -> Image:
    """By how many bins the direction has changed a step further along each edge, or `_NO_EDGE` and more at its end."""
    step = _LINE_STEP
    padded = cv2.copyMakeBorder(directions, step, step, step, step, cv2.BORDER_CONSTANT, value=[_NO_EDGE])
    places = np.arange(padded.size).reshape(padded.shape)[step:-step, step:-step]
    offsets = _ALONG[0] * padded.shape[1] + _ALONG[1]
    further = padded.take(places + offsets.take(directions, mode="wrap"))
    return np.asarray((further - directions) & (_ANGLES - 1) | (further | directions) & _NO_EDGE, np.uint8)
