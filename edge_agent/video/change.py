"""Change detection, which decides where and when the networks look."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_agent.encoders.backbone import STRIDE
from edge_agent.pictures import Image
from edge_agent.pictures.cleaning import halve
from edge_agent.runtime import Vectors
from edge_agent.video.thresholds import LEAST_CHANGE, NOISE_MARGIN, REFRESH, SAME_LOOK

Cells = NDArray[np.bool_]
"""One flag for each cell of a picture."""


class ChangeDetector:
    """Compares each cell with how it looked at its last change, so that a slow drift is noticed too."""

    def __init__(self) -> None:
        self.shift = np.zeros(2)
        """How far the whole picture has just moved, in fractions of its width and height, if most of it has changed."""
        self._reference: Image | None = None
        self._previous: Image | None = None
        self._refreshed_at = 0.0

    def changed(self, picture: Image, time: float) -> Cells:
        """Take in the next picture from `prepare`, and give the cells that are due for another look."""
        rows, columns = picture.shape[0] // STRIDE, picture.shape[1] // STRIDE
        quarter = halve(halve(picture))
        blocks, reference, previous = halve(quarter), self._reference, self._previous
        self.shift, self._previous = np.zeros(2), quarter
        if reference is None or reference.shape != blocks.shape:
            self._reference, self._refreshed_at = blocks, time
            return np.ones((rows, columns), bool)
        apart = cv2.absdiff(blocks, reference).max(axis=2)
        noise = min(float(np.median(apart)), LEAST_CHANGE / 2)  # more than that is no sensor's noise
        moved = apart > LEAST_CHANGE + NOISE_MARGIN * noise
        cells: Cells = moved.reshape(rows, 2, columns, 2).any(axis=(1, 3))
        if cells.mean() > 0.25 and previous is not None:
            before, now = (small.sum(axis=2, dtype=np.float32) for small in (previous, quarter))
            window = cv2.createHanningWindow(size := quarter.shape[1::-1], cv2.CV_32F)
            self.shift = np.divide(cv2.phaseCorrelate(before, now, window)[0], size)
        if time >= self._refreshed_at + REFRESH or cells.mean() > 0.5:
            self._reference, self._refreshed_at = blocks, time
            return np.ones_like(cells)
        reference[moved] = blocks[moved]
        return cells


def signature(image: Image) -> Vectors:
    """A tiny copy of a picture as a unit vector, which light and noise hardly change."""
    samples = cv2.resize(image, (96, 96), interpolation=cv2.INTER_NEAREST)
    tiny = cv2.resize(samples, (12, 12), interpolation=cv2.INTER_AREA).astype(np.float32)
    # The added constant makes all blank pictures alike, whatever their noise.
    vector = np.append(tiny - tiny.mean(), np.float32(100))
    return np.asarray(vector / np.linalg.norm(vector))


def look_alike(one: Vectors, other: Vectors | None) -> bool:
    """Whether two signatures are so alike that the recognizer would answer the same."""
    return other is not None and float(one @ other) > SAME_LOOK
