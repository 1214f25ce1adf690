"""Preprocessing: from a camera's frame to the small, denoised square that an encoder takes.

A large frame is never read whole: every step works on a sample of it, so the cost hardly depends on its size.
"""

import cv2
import numpy as np

from edge_agent.pictures import Image

IMPULSE_JUMP = 48
"""How far a black or white value must lie from the median around it to count as an impulse."""
IMPULSE_SHARE = 0.004
"""The share of impulses at which they are removed. Glints and fine print stay below it."""
WHITE = 220
"""Where the brightest hundredth of a dark frame is lifted to."""
MAX_GAIN = 8.0

_PROBE_STRIPS, _PROBE_WIDTH = 8, 256
_LEAST_ROWS = 1.75
"""Rows read for each one kept. Waiting for them to come from memory is most of the cost of cleaning."""


def clean(frame: Image, size: int) -> Image:
    """Resize a BGR frame to `size` x `size`, remove its impulse noise and restore its exposure."""
    return restore_exposure(shrink(frame, size))


def shrink(frame: Image, size: int) -> Image:
    """Resize a frame to `size` x `size`, as `resize` does."""
    return resize(frame, (size, size))


def resize(frame: Image, size: tuple[int, int]) -> Image:
    """Resize a frame to this width and height. Impulse noise is removed first, because averaging would smear it."""
    (height, width), (across, down) = frame.shape[:2], size
    if has_impulses(frame):
        frame = remove_impulses(_resize(frame, (min(width, 2 * across), min(height, 2 * down)), cv2.INTER_NEAREST))
        height, width = frame.shape[:2]
    if width <= across and height <= down:
        return _resize(frame, size, cv2.INTER_LINEAR)
    # Halving is the one area filter that is fast. With a bilinear step it averages 16 pixels, in either order.
    if width >= 3 * across and height >= 3 * down:
        rows = frame[:: int(height / (_LEAST_ROWS * down))]
        return _resize(halve(rows), size, cv2.INTER_LINEAR)
    return halve(_resize(frame, (2 * across, 2 * down), cv2.INTER_LINEAR))


def has_impulses(frame: Image) -> bool:
    """Tell from a few strips whether a frame has impulse noise: salt and pepper, or dead and hot pixels."""
    height, width = frame.shape[:2]
    if height < 3 * _PROBE_STRIPS:
        return False
    left, step = max(0, (width - _PROBE_WIDTH) // 2), height // _PROBE_STRIPS
    tops = range(step // 2 - 1, step * _PROBE_STRIPS - 1, step)
    strips = np.concatenate([frame[top : top + 3, left : left + _PROBE_WIDTH] for top in tops])
    marks = find_impulses(strips[1::3], _median(strips)[1::3])
    return bool(np.count_nonzero(marks) > IMPULSE_SHARE * marks.size)


def find_impulses(image: Image, median: Image) -> Image:
    """Give a mask with 255 for each value that is black or white and far from the `median` around it."""
    # Adding 4 wraps the values from 252 round to the low end, so that one comparison finds both ends.
    extreme = cv2.threshold(image + np.uint8(4), 7, 255, cv2.THRESH_BINARY_INV)[1]
    apart = cv2.threshold(cv2.absdiff(image, median), IMPULSE_JUMP, 255, cv2.THRESH_BINARY)[1]
    return np.asarray(cv2.bitwise_and(extreme, apart))


def remove_impulses(image: Image) -> Image:
    """Replace the impulses, and nothing else, by the median around them."""
    median = _median(image)
    return np.asarray(cv2.copyTo(median, find_impulses(image, median), image.copy()))


def restore_exposure(image: Image) -> Image:
    """Brighten a picture whose highlights are dim."""
    values = image.reshape(len(image), -1)[::4]
    counts = cv2.calcHist([values], [0], None, [256], [0, 256]).cumsum()
    highlight = int(counts.searchsorted(0.99 * values.size))
    if highlight >= WHITE:
        return image
    return np.asarray(cv2.convertScaleAbs(image, alpha=min(WHITE / max(highlight, 1), MAX_GAIN)))


def _median(image: Image) -> Image:
    return np.asarray(cv2.medianBlur(image, 3))


def halve(image: Image) -> Image:
    """Give the means of a picture's blocks of 2 x 2 pixels."""
    height, width = image.shape[0] // 2, image.shape[1] // 2
    return _resize(image[: 2 * height, : 2 * width], (width, height), cv2.INTER_AREA)


def _resize(image: Image, size: tuple[int, int], interpolation: int) -> Image:
    return image if image.shape[1::-1] == size else np.asarray(cv2.resize(image, size, interpolation=interpolation))
