"""Cropping a region of a frame so that it is framed like the gallery's photos."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_agent.modelfile.manifest import Framing
from edge_agent.pictures import Image
from edge_agent.pictures.cleaning import WHITE
from edge_agent.pictures.masks import Region
from edge_agent.results import Box

_PAINTED_SIDE = 288
"""A larger part of a frame is sampled down before it is painted."""


def crop_window(frame: Image, box: Box, framing: Framing) -> Box:
    """Give the window around a box that has the gallery's aspect ratio and fill. It may reach beyond the frame."""
    shape = framing.aspect * frame.shape[0] / frame.shape[1]
    height = max(box[3] - box[1], (box[2] - box[0]) / shape) / framing.fill
    x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    return x - shape * height / 2, y - height / 2, x + shape * height / 2, y + height / 2


def replace_background(frame: Image, region: Region, view: Box, backdrop: tuple[int, int, int]) -> Image:
    """Crop the window `view` from the frame, and paint all but the region in the `backdrop` colour."""
    extent = np.array([view[2] - view[0], view[3] - view[1]]) * frame.shape[1::-1]
    size = np.maximum(np.rint(extent * min(1, _PAINTED_SIDE / extent.max())), 1).astype(int)
    thing, mask = _sampled(frame, view, size, cv2.INTER_NEAREST), _sampled(region.mask, view, size, cv2.INTER_LINEAR)
    share = np.clip(cv2.blur(mask, (5, 5)).astype(np.float32) / 128 - 1, 0, 1)  # fades out just inside the outline
    light = min(1.0, float(np.quantile(frame[::16, ::16], 0.99)) / WHITE)  # a dim room would dim the backdrop too
    ground = np.full_like(thing, np.multiply(backdrop, light))
    return np.asarray(cv2.blendLinear(thing, ground, share, 1 - share))


def _sampled(image: Image, view: Box, size: NDArray[np.integer], interpolation: int) -> Image:
    left, top, right, bottom = np.array(view) * (image.shape[1::-1] * 2)
    across, down = (right - left) / size[0], (bottom - top) / size[1]
    source = np.array([[across, 0, left + (across - 1) / 2], [0, down, top + (down - 1) / 2]])
    return np.asarray(cv2.warpAffine(image, source, size.tolist(), flags=interpolation | cv2.WARP_INVERSE_MAP))
