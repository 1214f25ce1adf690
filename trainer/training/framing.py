"""Measuring how the gallery's photos frame their things, so that the agent can crop a frame in the same way."""

from collections.abc import Sequence

import numpy as np

from edge_agent.errors import PictureError
from edge_agent.modelfile.manifest import Framing
from edge_agent.pictures import Image
from edge_agent.pictures.backdrop import find_backdrop, foreground_mask
from edge_agent.pictures.masks import connected_regions
from edge_agent.pictures.resizing import fit_within
from trainer.arrays import spread
from trainer.gallery.folder import Photo
from trainer.parallel import parallel_map

_SAMPLED, _SIDE = 48, 128
_SAME_COLOR = 40


def find_framing(photos: Sequence[Photo]) -> Framing:
    """Measure the median aspect ratio of a sample of the photos and, if most share one, their plain backdrop.

    Without a backdrop, how much a thing fills cannot be measured, and keeps its default.
    """
    pictures = [small for small in parallel_map(_small, spread(photos, _SAMPLED)) if small is not None]
    if not pictures:
        return Framing()
    aspect = round(float(np.median([picture.shape[1] / picture.shape[0] for picture in pictures])), 3)
    cropped = any(photo.box for photo in photos)
    colors, fills = [], []
    for picture in pictures:
        if (backdrop := find_backdrop(picture)) and (regions := connected_regions(foreground_mask(picture, backdrop))):
            left, top, right, bottom = regions[0].box
            colors.append(backdrop.color)
            fills.append(max(right - left, bottom - top))
    if colors:
        color = np.median(colors, axis=0).astype(int)
        if 2 * (np.abs(colors - color).max(axis=1) <= _SAME_COLOR).sum() > len(pictures):
            return Framing(aspect, round(float(np.median(fills)), 3), tuple(color.tolist()), cropped)
    return Framing(aspect, cropped=cropped)


def _small(photo: Photo) -> Image | None:
    try:
        return fit_within(photo.read(), _SIDE)
    except PictureError:
        return None  # encoding it will say why
