"""Masks, and the regions of a frame that may each be one thing."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_agent.pictures import Image
from edge_agent.pictures.boxes import clip_box, crop, expand_box
from edge_agent.results import Box

Mask = NDArray[np.uint8]
"""255 on the things, and 0 elsewhere."""

MOST_REGIONS = 6
_LEAST_AREA = 0.002
_CUT_SIDE, _MASK_SIDE = 64, 256


class Region(NamedTuple):
    """A thing's box, and a coarse mask of the whole frame that marks this thing alone."""

    box: Box
    mask: Mask


def connected_regions(mask: Mask) -> list[Region]:
    """Give the largest connected components of a mask, largest first, each with its holes filled."""
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    large = [outline for outline in outlines if cv2.contourArea(outline) >= _LEAST_AREA * mask.size]
    regions = []
    for outline in sorted(large, key=cv2.contourArea, reverse=True)[:MOST_REGIONS]:
        x, y, width, height = np.array(cv2.boundingRect(outline)) / (mask.shape[::-1] * 2)
        own = cv2.drawContours(np.zeros_like(mask), [outline], 0, [255], cv2.FILLED)
        regions.append(Region(clip_box(x, y, x + width, y + height), np.asarray(own)))
    return regions


def grabcut_region(frame: Image, box: Box) -> Region | None:
    """Segment the thing in a box by GrabCut. Gives its region, or None if none is left.

    The box is a guess, so the thing may reach a little beyond it.
    """
    inner, around = expand_box(box, 0.08), expand_box(box, 0.3)
    picture = cv2.resize(crop(frame, around), (_CUT_SIDE, _CUT_SIDE), interpolation=cv2.INTER_AREA)
    origin, extent = np.array(around[:2] * 2), np.array([around[2] - around[0], around[3] - around[1]] * 2)
    left, top, right, bottom = (
        np.rint((inner - origin) / extent * _CUT_SIDE).astype(int).clip(1, _CUT_SIDE - 1).tolist()
    )
    if right - left < 3 or bottom - top < 3:
        return None
    labels = np.zeros(picture.shape[:2], np.uint8)
    cv2.setRNGSeed(0)  # this thread's own, from which GrabCut starts its colour models
    cv2.grabCut(picture, labels, (left, top, right - left, bottom - top), None, None, 2, cv2.GC_INIT_WITH_RECT)  # type: ignore[call-overload]
    mask = np.zeros((_MASK_SIDE, _MASK_SIDE), np.uint8)
    target = crop(mask, around)
    target[:] = 255 * (cv2.resize(255 * (labels & 1), target.shape[::-1]) > 127)
    return next(iter(connected_regions(mask)), None)
