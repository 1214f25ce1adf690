"""Parts of a frame that may each be one thing, and how to show one to the network."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_agent.modelfile.manifest import Framing
from edge_agent.pictures import Image
from edge_agent.pictures.boxes import clipped, crop, grown
from edge_agent.pictures.cleaning import WHITE
from edge_agent.results import Box

Mask = NDArray[np.uint8]
"""255 on the things, and 0 elsewhere."""

MOST_REGIONS = 6
_LEAST_AREA = 0.002
_CUT_SIDE = 80
_PAINTED_SIDE = 288
"""A larger part of a frame is sampled down before it is painted."""


class Region(NamedTuple):
    """A thing's box, and a coarse mask of the whole frame that marks this thing alone."""

    box: Box
    mask: Mask


def regions_of(mask: Mask) -> list[Region]:
    """The largest connected parts of a mask, largest first, each with its holes filled."""
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    large = [outline for outline in outlines if cv2.contourArea(outline) >= _LEAST_AREA * mask.size]
    regions = []
    for outline in sorted(large, key=cv2.contourArea, reverse=True)[:MOST_REGIONS]:
        x, y, width, height = np.array(cv2.boundingRect(outline)) / (mask.shape[::-1] * 2)
        own = cv2.drawContours(np.zeros_like(mask), [outline], 0, [255], cv2.FILLED)
        regions.append(Region(clipped(x, y, x + width, y + height), np.asarray(own)))
    return regions


def boxed(box: Box, shape: tuple[int, ...]) -> Region:
    """All of a box, with a mask of this shape."""
    mask = np.zeros(shape, np.uint8)
    crop(mask, box)[:] = 255
    return Region(box, mask)


def window(frame: Image, box: Box, framing: Framing) -> Box:
    """What a gallery photo of the thing in this box would take in. It may reach beyond the frame."""
    shape = framing.aspect * frame.shape[0] / frame.shape[1]
    height = max(box[3] - box[1], (box[2] - box[0]) / shape) / framing.fill
    x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    return x - shape * height / 2, y - height / 2, x + shape * height / 2, y + height / 2


def painted(frame: Image, region: Region, view: Box, backdrop: tuple[int, int, int]) -> Image:
    """The `view` of the frame, with the gallery's backdrop in place of all but the thing."""
    extent = np.array([view[2] - view[0], view[3] - view[1]]) * frame.shape[1::-1]
    size = np.maximum(np.rint(extent * min(1, _PAINTED_SIDE / extent.max())), 1).astype(int)
    thing, mask = _sampled(frame, view, size, cv2.INTER_NEAREST), _sampled(region.mask, view, size, cv2.INTER_LINEAR)
    share = np.clip(cv2.blur(mask, (5, 5)).astype(np.float32) / 128 - 1, 0, 1)  # fades out just inside the outline
    light = min(1.0, float(np.quantile(frame[::16, ::16], 0.99)) / WHITE)  # a dim room would dim the backdrop too
    ground = np.full_like(thing, np.multiply(backdrop, light))
    return np.asarray(cv2.blendLinear(thing, ground, share, 1 - share))


def outlined(frame: Image, box: Box, shape: tuple[int, ...]) -> Region | None:
    """The thing in a box, told from what surrounds the box by its colours (GrabCut), with a mask of this shape."""
    around = grown(box, 0.25)
    picture = cv2.resize(crop(frame, around), (_CUT_SIDE, _CUT_SIDE), interpolation=cv2.INTER_AREA)
    origin, extent = np.array(around[:2] * 2), np.array([around[2] - around[0], around[3] - around[1]] * 2)
    left, top, right, bottom = np.rint((box - origin) / extent * _CUT_SIDE).astype(int).clip(1, _CUT_SIDE - 1).tolist()
    labels = np.zeros(picture.shape[:2], np.uint8)
    cv2.grabCut(picture, labels, (left, top, right - left, bottom - top), None, None, 2, cv2.GC_INIT_WITH_RECT)  # type: ignore[call-overload]
    mask = np.zeros(shape, np.uint8)
    target = crop(mask, around)
    target[:] = 255 * (cv2.resize(255 * (labels & 1), target.shape[::-1]) > 127)
    return next(iter(regions_of(mask)), None)


def _sampled(image: Image, view: Box, size: NDArray[np.integer], interpolation: int) -> Image:
    left, top, right, bottom = np.array(view) * (image.shape[1::-1] * 2)
    across, down = (right - left) / size[0], (bottom - top) / size[1]
    source = np.array([[across, 0, left + (across - 1) / 2], [0, down, top + (down - 1) / 2]])
    return np.asarray(cv2.warpAffine(image, source, size.tolist(), flags=interpolation | cv2.WARP_INVERSE_MAP))
