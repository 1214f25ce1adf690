"""Background subtraction for a fixed camera, robust to changes of light and small shifts."""

from functools import reduce

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_agent.pictures import Image
from edge_agent.pictures.cleaning import shrink
from edge_agent.pictures.masks import Mask, Region, connected_regions

Levels = NDArray[np.float32]

SIDE = 192
"""Frames are compared as squares of this many pixels."""
_LEAST_CHANGE = 11.0
"""In levels, at full light."""
_NOISE_MARGIN = 3.2
"""Times the median difference."""
_LIGHT_CELLS, _LIGHT_REACH = 24, 15
_STOPS = 24
"""Steps to a doubling of the light, so that a ratio fits a byte and OpenCV's large median filter."""
_UNEVEN = 12
"""The steps by which the light may change more in one part of the frame than in all of it."""
_TREMBLE = 0.15
"""The share of an edge's contrast that is added to the difference that counts."""
_LEARNING = 0.05
_NUDGED_SHARE = 0.04
_SAME_EDGES = 0.6
"""The correlation of two pictures' gradients above which they show one scene."""
_NEAR, _WIDE = np.ones((3, 3), np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))


class BackgroundModel:
    """A running model of the background. Call `compare` with each frame; the other methods refer to that frame."""

    def __init__(self, frame: Image) -> None:
        self._picture = _small(frame)
        self._scene, self._last = self._picture.copy(), self._picture.copy()
        self._light = np.ones_like(self._scene)
        self.motion = np.zeros((SIDE, SIDE), bool)
        """Where the picture has just changed."""

    def compare(self, frame: Image) -> list[Region]:
        """Give the regions of a frame that differ from the background, and update the background elsewhere."""
        self._picture = _small(frame)
        self._light, changed, bar = self._changes(self._scene)
        self.motion = _largest(cv2.absdiff(self._picture, self._last)) > 1.5 * bar
        cv2.copyTo(self._picture, self.motion.view(np.uint8), self._last)
        if max(np.count_nonzero(changed), np.count_nonzero(self.motion)) > _NUDGED_SHARE * changed.size:
            changed = self._follow_nudge(changed)
        cv2.accumulateWeighted(self._picture / self._light, self._scene, _LEARNING, ~_widened(changed))
        return connected_regions(changed)

    def is_vacated(self, region: Region) -> bool:
        """Whether the region's outline belongs to the background: a thing has left it, and none has come."""
        rim = cv2.morphologyEx(region.mask, cv2.MORPH_GRADIENT, _NEAR)
        now, before = (
            sum(cv2.mean(cv2.morphologyEx(levels, cv2.MORPH_GRADIENT, _NEAR), rim))
            for levels in (self._picture, self._scene * self._light)
        )
        return now < 0.7 * before

    def is_relit(self, region: Region) -> bool:
        """Whether the region has the background's edges, as under a cloud, a lamp or night vision."""
        inside = _narrowed(region.mask) > 0
        now, before = (_edges(levels)[inside].ravel() for levels in (self._picture, self._scene))
        return float(abs(now @ before)) > _SAME_EDGES * float(np.linalg.norm(now) * np.linalg.norm(before))

    def absorb(self, region: Region, sparing: Mask) -> None:
        """Take what the region shows for background from now on."""
        mask = _widened(region.mask) & ~sparing
        cv2.copyTo(self._picture / self._light, mask, self._scene)

    def _changes(self, scene: Levels) -> tuple[Levels, Mask, float]:
        """The light, where the picture differs from the scene in that light, and the difference that counts."""
        light = _light(self._picture, scene)
        expected = scene * light
        apart = _largest(cv2.absdiff(self._picture, expected))
        brightness = min(1.0, float(self._picture[::8, ::8].max()) / 200)
        bar = max(_LEAST_CHANGE * brightness, 2.0, _NOISE_MARGIN * float(np.median(apart[::4, ::4])))
        # A trembling camera moves edges by a pixel, so a change must start where no neighbour explains it.
        high, low = cv2.dilate(expected, _NEAR), cv2.erode(expected, _NEAR)
        beyond = cv2.max(self._picture - high, low - self._picture)
        certain = cv2.morphologyEx(_over(_largest(beyond), bar), cv2.MORPH_OPEN, _NEAR)
        likely = _over(apart - _TREMBLE * _largest(high - low), bar) & _widened(_widened(np.asarray(certain)))
        changed = cv2.morphologyEx(cv2.morphologyEx(likely, cv2.MORPH_CLOSE, _NEAR), cv2.MORPH_OPEN, _NEAR)
        # Smoothing has spread each outline. The true one is where the difference is half of that inside.
        spread = ~_over(apart - 0.45 * cv2.dilate(apart, _NEAR, iterations=2), 0) & ~_narrowed(np.asarray(changed))
        return light, np.asarray(changed, np.uint8) & ~spread, bar

    def _follow_nudge(self, changed: Mask) -> Mask:
        """Move the background with the camera, if that explains some of the change."""
        grays = (cv2.cvtColor(levels, cv2.COLOR_BGR2GRAY) for levels in (self._scene, self._picture))
        (x, y), _ = cv2.phaseCorrelate(*grays, cv2.createHanningWindow((SIDE, SIDE), cv2.CV_32F))  # type: ignore[call-overload]
        if max(abs(x), abs(y)) < 0.7:
            return changed
        shift, size = np.array([[1, 0, x], [0, 1, y]]), (SIDE, SIDE)
        fresh = self._picture / self._light  # for the strip that has come into view
        scene: Levels = np.asarray(cv2.warpAffine(self._scene, shift, size, fresh, borderMode=cv2.BORDER_TRANSPARENT))
        light, left, _ = self._changes(scene)
        if np.count_nonzero(left) > 0.9 * np.count_nonzero(changed):
            return changed
        self._scene, self._light = scene, light
        return left


def _small(frame: Image) -> Levels:
    """Never 0, so that every ratio exists."""
    return np.asarray(cv2.GaussianBlur(shrink(frame, SIDE).astype(np.float32) + 1, (3, 3), 0))


def _light(picture: Levels, scene: Levels) -> Levels:
    """How much brighter each colour is than in the scene. Medians ignore the things in front."""
    cells = (_LIGHT_CELLS, _LIGHT_CELLS)
    now, before = (cv2.resize(levels, cells, interpolation=cv2.INTER_AREA) for levels in (picture, scene))
    steps = np.log2(now / before) * _STOPS
    overall = np.median(steps, axis=(0, 1))
    uneven = cv2.medianBlur((np.clip(steps - overall, -_UNEVEN, _UNEVEN) + 128.5).astype(np.uint8), _LIGHT_REACH)
    return np.asarray(cv2.resize(np.exp2((overall + uneven - 128) / _STOPS), (SIDE, SIDE)), np.float32)


def _edges(levels: Levels) -> Levels:
    gray = cv2.cvtColor(levels, cv2.COLOR_BGR2GRAY)
    return np.dstack([cv2.Sobel(gray, cv2.CV_32F, 1, 0), cv2.Sobel(gray, cv2.CV_32F, 0, 1)])


def _largest(levels: NDArray[np.number]) -> Levels:
    return np.asarray(reduce(np.maximum, np.moveaxis(levels, -1, 0)), np.float32)


def _widened(mask: Mask) -> Mask:
    return np.asarray(cv2.dilate(mask, _WIDE))


def _narrowed(mask: Mask) -> Mask:
    return np.asarray(cv2.erode(mask, _NEAR))


def _over(levels: Levels, bar: float) -> Mask:
    return np.uint8(255) * (levels > bar)
