"""Bounding boxes as left, top, right and bottom, in fractions of a picture."""

from typing import Any, TypeVar

from numpy.typing import NDArray

from edge_agent.results import Box

Pixels = TypeVar("Pixels", bound=NDArray[Any])


def crop(image: Pixels, box: Box) -> Pixels:
    """Give the part of an image that lies in a box, as a view of at least one pixel."""
    height, width = image.shape[:2]
    left, top = min(round(box[0] * width), width - 1), min(round(box[1] * height), height - 1)
    view: Pixels = image[top : max(round(box[3] * height), top + 1), left : max(round(box[2] * width), left + 1)]
    return view


def clip_box(left: float, top: float, right: float, bottom: float) -> Box:
    """Clip a box to the picture, and round it to four decimals."""
    left, top, right, bottom = (round(min(max(float(side), 0.0), 1.0), 4) for side in (left, top, right, bottom))
    return left, top, right, bottom


def absolute_box(outer: Box, box: Box) -> Box:
    """Convert a box from fractions of `outer` to fractions of the picture."""
    left, right = (outer[0] + x * (outer[2] - outer[0]) for x in box[0::2])
    top, bottom = (outer[1] + y * (outer[3] - outer[1]) for y in box[1::2])
    return clip_box(left, top, right, bottom)


def expand_box(box: Box, share: float) -> Box:
    """Add this share of a box's width and height on each side, as far as the picture goes."""
    return absolute_box(box, (-share, -share, 1 + share, 1 + share))


def area(box: Box) -> float:
    """Give a box's area as a share of the picture, or 0 if it is empty."""
    return max(0.0, box[2] - box[0]) * max(0.0, box[3] - box[1])


def iou(a: Box, b: Box) -> float:
    """Give the intersection over union (IoU) of two boxes."""
    return _intersection(a, b) / max(area(a) + area(b) - _intersection(a, b), 1e-9)


def containment(a: Box, b: Box) -> float:
    """Give the share of the smaller box that lies in the other."""
    return _intersection(a, b) / max(min(area(a), area(b)), 1e-9)


def _intersection(a: Box, b: Box) -> float:
    return area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))
