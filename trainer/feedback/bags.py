"""A picture as a bag of regions for multiple-instance learning, each with colour, texture and shape descriptors."""

import cv2
import numpy as np

from edge_agent.pictures import Image
from edge_agent.pictures.boxes import crop
from edge_agent.pictures.resizing import fit_within
from trainer.arrays import Array
from trainer.segmenting import segment

REGIONS = 8
_WIDTHS = {"color": 72, "layout": 27, "edges": 16, "texture": 32, "shape": 5}
_ENDS = np.cumsum(list(_WIDTHS.values())).tolist()
DESCRIPTORS = {name: slice(end - _WIDTHS[name], end) for name, end in zip(_WIDTHS, _ENDS, strict=True)}
"""Where each lies among a region's numbers."""
BAG = np.dtype([("descriptors", "<f2", (REGIONS, _ENDS[-1])), ("boxes", "<f2", (REGIONS, 4))])
"""A picture with fewer regions repeats them, which changes no maximum."""

_SEGMENTED_SIDE, _COLORS, _ITERATIONS = 48, 5, 2
_LEAST_SHARE = 0.015
_FLAT = 4
"""Grey levels closer than this are the same to the texture code."""


def describe(thumbnail: Image) -> Array:
    """Segment a BGR picture of about 96 pixels, and give its regions' descriptors and boxes as one `BAG` record."""
    regions, boxes = _largest_patches(fit_within(thumbnail, _SEGMENTED_SIDE))
    regions = cv2.resize(regions, thumbnail.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT).astype(np.intp)
    gray = cv2.cvtColor(thumbnail, cv2.COLOR_BGR2GRAY)

    def histograms(codes: Array, bins: int, weights: Array | None = None) -> Array:
        counts = np.bincount((regions * bins + codes).ravel(), weights, (REGIONS + 1) * bins).reshape(-1, bins)
        return np.asarray(np.sqrt(counts / (counts.sum(axis=1, keepdims=True) + 1e-6))[: len(boxes)])

    hue, saturation, value = cv2.split(cv2.cvtColor(thumbnail, cv2.COLOR_BGR2HSV))
    strength, angle = cv2.cartToPolar(cv2.Sobel(gray, cv2.CV_32F, 1, 0), cv2.Sobel(gray, cv2.CV_32F, 0, 1))
    areas = np.bincount(regions.ravel(), minlength=REGIONS)[: len(boxes), None] / regions.size
    sides = boxes[:, 2:] - boxes[:, :2]
    descriptors = np.hstack(
        [
            histograms((hue + 11) % 180 // 23 * 9 + saturation // 86 * 3 + value // 86, 72),
            _layouts(cv2.cvtColor(thumbnail, cv2.COLOR_BGR2Lab), boxes),
            histograms((angle * (8 / np.pi) + 0.5).astype(np.intp) % 8, 8, strength.ravel()),
            histograms(np.minimum(np.log2(1 + strength / 4), 7).astype(np.intp), 8),
            histograms(_patterns(gray, 1), 16),
            histograms(_patterns(gray, 3), 16),
            sides,
            areas / sides.prod(axis=1, keepdims=True),
            boxes[:, :2] + sides / 2,
        ]
    )
    repeated = np.arange(REGIONS) % len(boxes)
    return np.array((descriptors[repeated], boxes[repeated]), BAG)


def _largest_patches(picture: Image) -> tuple[Array, Array]:
    """Each pixel's connected patch of one colour, with `REGIONS` for the small ones, and the patches' boxes."""
    colors = segment(picture, "salience", _COLORS, _ITERATIONS).regions
    patches = []
    for color in range(colors.max() + 1):
        count, parts, stats, _ = cv2.connectedComponentsWithStats((colors == color).view(np.uint8), connectivity=4)
        patches += [(stats[part].tolist(), parts, part) for part in range(1, count)]
    patches.sort(key=lambda patch: -patch[0][cv2.CC_STAT_AREA])
    regions, boxes = np.full(colors.shape, REGIONS, np.uint8), []
    for number, ((left, top, width, height, area), parts, part) in enumerate(patches[:REGIONS]):
        if not number or area >= _LEAST_SHARE * colors.size:
            regions[parts == part] = number
            boxes.append((left, top, left + width, top + height))
    return regions, np.array(boxes) / np.tile(colors.shape[::-1], 2)


def _layouts(lab: Array, boxes: Array) -> Array:
    """The mean colours in a grid of 3 x 3 over each box."""
    return (
        np.array([cv2.resize(crop(lab, box), (3, 3), interpolation=cv2.INTER_AREA).ravel() for box in boxes.tolist()])
        / 255
    )


def _patterns(gray: Array, reach: int) -> Array:
    """Local binary patterns: a bit for each of four neighbours that is brighter than the pixel."""
    height, width = gray.shape
    padded, bar = np.pad(gray, reach, "edge"), cv2.add(gray, _FLAT)
    corners = ((0, reach), (2 * reach, reach), (reach, 0), (reach, 2 * reach))
    return np.asarray(
        sum((padded[y : y + height, x : x + width] > bar).view(np.uint8) << bit for bit, (y, x) in enumerate(corners))
    )
