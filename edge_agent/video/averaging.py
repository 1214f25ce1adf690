"""Temporal denoising: averaging the frames of a still scene."""

import cv2
import numpy as np

from edge_agent.pictures import Image
from edge_agent.pictures.cleaning import has_impulses, remove_impulses

_DEPTH = 4
"""The newest frame always counts for a quarter or more. Deeper stacks were recognised no better."""


class FrameAverager:
    """A running average of frames, which starts again whenever the scene moves."""

    def __init__(self) -> None:
        self._image: Image | None = None
        self._count = 0

    def add(self, frame: Image, *, moving: bool) -> Image:
        """Add a BGR frame, and give the average since the scene last moved."""
        if moving or self._image is None or self._image.shape != frame.shape:
            self._image, self._count = frame, 1
            return frame
        self._count += 1
        earlier = _without_impulses(self._image) if self._count == 2 else self._image
        share = 1 / min(self._count, _DEPTH)
        self._image = np.asarray(cv2.addWeighted(earlier, 1 - share, _without_impulses(frame), share, 0))
        return self._image


def _without_impulses(frame: Image) -> Image:
    """Remove impulse noise now, because it could no longer be found in the average."""
    return remove_impulses(frame) if has_impulses(frame) else frame
