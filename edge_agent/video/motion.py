"""Change detection that tells motion from noise, in a small fraction of the network's time."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_agent.pictures import Image

_CELLS = (32, 24)
_SAMPLES = 8
"""A cell is the mean of this many pixels each way."""
_LEAST_CHANGE = 5.0
_MOST_NOISE = 6.0
"""More than any sensor leaves in a cell, so that a scene in constant motion is never taken for a noisy one."""


class MotionDetector:
    """Compares each frame with the one at the last change, so that a slow drift is noticed too."""

    def __init__(self) -> None:
        self._reference: NDArray[np.float32] | None = None
        self._previous: NDArray[np.float32] | None = None
        self._noise = _MOST_NOISE
        """The median difference between one frame's cells and the next's. It starts high, and is soon learnt."""

    def changed(self, image: Image) -> bool:
        """Take in the next BGR frame, and tell whether it differs from the reference by more than noise."""
        samples = cv2.resize(image, (_CELLS[0] * _SAMPLES, _CELLS[1] * _SAMPLES), interpolation=cv2.INTER_NEAREST)
        cells = cv2.resize(samples, _CELLS, interpolation=cv2.INTER_AREA).astype(np.float32)
        changed = False
        if self._reference is not None and self._previous is not None:
            threshold = _LEAST_CHANGE + 6 * self._noise
            changed = int(np.count_nonzero(np.abs(cells - self._reference) > threshold)) > 3
            noise = min(float(np.median(np.abs(cells - self._previous))), _MOST_NOISE)
            self._noise += 0.1 * (noise - self._noise)
        self._previous = cells
        if changed or self._reference is None:
            self._reference = cells
        return changed
