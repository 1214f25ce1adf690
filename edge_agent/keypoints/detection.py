"""Detecting ORB keypoints in a noisy picture."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_agent.pictures import Image
from edge_agent.pictures.cleaning import has_impulses, remove_impulses

DESCRIPTOR_BYTES = 32
Points = NDArray[np.complex64]
"""Positions or directions in a picture as `x + iy`, so that rotating and scaling them is one multiplication."""

_SMOOTHING = 0.6
_CLIPPED = 0.01
"""The share of pixels that stretching the contrast turns black, and white."""
_MOST_GAIN = 10.0
_BORDER = 12
_LEAST_CONTRAST = 12


class Keypoints(NamedTuple):
    """Each keypoint's position and arrow, both in pixels, and its binary descriptor.

    An arrow is a vector whose length is the keypoint's size and whose angle is its orientation.
    """

    positions: Points
    arrows: Points
    descriptors: NDArray[np.uint8]

    def select(self, chosen: NDArray[np.bool_ | np.integer]) -> "Keypoints":
        """Give the keypoints that a mask or an array of indices chooses."""
        return Keypoints(self.positions[chosen], self.arrows[chosen], self.descriptors[chosen])


class Pyramid(NamedTuple):
    """The image pyramid in which up to `most` keypoints are detected.

    Its first level has about `pixels` pixels in all, and each further one is `step` times smaller each way.
    """

    pixels: int
    most: int
    levels: int
    step: float


def detect(picture: Image, pyramid: Pyramid) -> Keypoints:
    """Detect the ORB keypoints of a BGR picture, in that picture's coordinates."""
    scale = min((pyramid.pixels / (picture.shape[0] * picture.shape[1])) ** 0.5, 2.0)
    size = np.maximum(np.rint(scale * np.array(picture.shape[1::-1])), 2 * _BORDER).astype(int)
    orb = cv2.ORB.create(
        pyramid.most,
        pyramid.step,
        pyramid.levels,
        _BORDER,
        scoreType=cv2.ORB_FAST_SCORE,
        fastThreshold=_LEAST_CONTRAST,
    )
    found, descriptors = orb.detectAndCompute(_preprocess(picture, (int(size[0]), int(size[1]))), None)
    if not found:
        return Keypoints(np.empty(0, np.complex64), np.empty(0, np.complex64), np.empty((0, DESCRIPTOR_BYTES), "u1"))
    positions = (np.asarray(cv2.KeyPoint.convert(found)) + 0.5) * (picture.shape[1::-1] / size)
    sizes, angles = np.array([p.size for p in found]), np.radians([p.angle for p in found])
    arrows = sizes / scale * np.exp(1j * angles)
    return Keypoints(as_points(positions), arrows.astype(np.complex64), np.asarray(descriptors, np.uint8))


def as_points(pairs: NDArray[np.number]) -> Points:
    """Convert N x 2 coordinates to N complex points."""
    return np.ascontiguousarray(pairs, np.float32).view(np.complex64).ravel()


def as_pairs(points: Points) -> NDArray[np.float32]:
    """Convert N complex points to N x 2 coordinates."""
    return np.ascontiguousarray(points, np.complex64).view(np.float32).reshape(-1, 2)


def _preprocess(picture: Image, size: tuple[int, int]) -> Image:
    """Grey, without impulses, smoothed, and stretched to full contrast."""
    if has_impulses(picture):
        step = max(1, picture.shape[1] * 3 // (4 * size[0]))  # the median need not see every pixel of a large frame
        fewer = cv2.resize(
            picture, [-(-side // step) for side in picture.shape[1::-1]], interpolation=cv2.INTER_NEAREST
        )
        picture = remove_impulses(np.asarray(fewer))
    # Of a large frame, some rows are enough. A very large one is averaged in two steps, or it would alias.
    gray = cv2.cvtColor(picture[:: max(1, len(picture) * 2 // (3 * size[1]))], cv2.COLOR_BGR2GRAY)
    if gray.shape[1] >= 4 * size[0]:
        gray = cv2.resize(gray, (2 * size[0], len(gray)))
    gray = cv2.GaussianBlur(cv2.resize(gray, size), (3, 3), _SMOOTHING)
    counts = cv2.calcHist([gray[::4]], [0], None, [256], [0, 256]).cumsum()
    low, high = counts.searchsorted(counts[-1] * np.array([_CLIPPED, 1 - _CLIPPED])).tolist()
    gain = min(255 / max(high - low, 1), _MOST_GAIN)
    return np.asarray(cv2.addWeighted(gray, gain, gray, 0, -gain * low))
