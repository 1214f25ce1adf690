"""Finding a small thing in its teaching photos, so that the carpet or the yard is not learnt as its label."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from edge_agent.errors import PictureError
from edge_agent.pictures import Image
from edge_agent.pictures.boxes import area, expand_box
from edge_agent.pictures.masks import Mask, connected_regions
from edge_agent.pictures.resizing import fit_within
from edge_agent.results import Box
from trainer.arrays import spread
from trainer.gallery.folder import Photo
from trainer.parallel import parallel_map
from trainer.training.states.fixed_view import is_fixed_view

_SIDE, _SAMPLED = 128, 24
_LEAST_SIDE = 320
"""A smaller photo is a crop already."""
_BORDER = 0.05
"""This share of a photo's width and height, on each side, is taken to show the ground."""
_LARGEST = 0.3
"""A thing whose box takes more of its photo than this is recognised well enough as it is."""
_MAIN_SHARE = 0.7
"""Of all that differs from the ground, the thing must be this much."""
_MOST_PHOTOS = 0.75
_LEAST_CHANGE = 25
_MARGIN = 0.1


def crop_to_things(photos: Sequence[Photo]) -> list[Photo] | None:
    """Give the photos, each with the box of its thing if that is clear. Give None unless it is in most of them."""
    sampled = spread(photos, _SAMPLED)
    sample = [small for small in parallel_map(_small, sampled) if small is not None]
    is_fixed = len(sample) >= 3 and len({small.shape for small in sample}) == 1 and is_fixed_view(sample)
    background = np.median(sample, axis=0).astype(np.uint8) if is_fixed else None
    found = sum(box is not None for box in parallel_map(lambda small: _find(small, background), sample))
    if not found or found < _MOST_PHOTOS * len(sampled):
        return None
    return list(parallel_map(lambda photo: crop_to_thing(photo, background), photos))


def crop_to_thing(photo: Photo, background: Image | None = None) -> Photo:
    """Give the photo with the box of its thing, if that is small and stands out from its border or the `background`."""
    return replace(photo, box=_find(_small(replace(photo, box=None)), background))


def _small(photo: Photo) -> Image | None:
    try:
        picture = photo.read()
    except PictureError:
        return None  # encoding it will say why
    return fit_within(picture, _SIDE) if max(picture.shape[:2]) >= _LEAST_SIDE else None


def _find(photo: Image | None, background: Image | None) -> Box | None:
    if photo is None or min(photo.shape[:2]) < _SIDE // 4:
        return None
    mask = _changed(photo, background) if background is not None and background.shape == photo.shape else _cut(photo)
    mask = np.asarray(cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)), np.uint8)
    regions = connected_regions(mask)
    if not regions or area(box := regions[0].box) > _LARGEST:
        return None
    is_main = np.count_nonzero(regions[0].mask & mask) >= _MAIN_SHARE * np.count_nonzero(mask)
    return expand_box(box, _MARGIN) if is_main else None


def _changed(photo: Image, background: Image) -> Mask:
    """What differs from a fixed view's median picture, once the light is allowed for."""
    light = np.median((photo + 1.0) / (background + 1.0), axis=(0, 1))
    apart = cv2.blur(np.abs(photo - background * light).max(axis=2), (3, 3))
    mask = np.uint8(255) * (apart > max(_LEAST_CHANGE, 4 * float(np.median(apart))))
    return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)))


def _cut(photo: Image) -> Mask:
    """What GrabCut tells from the photo's border."""
    size = np.array(photo.shape[1::-1])
    corner, labels = np.ceil(_BORDER * size).astype(int), np.zeros(photo.shape[:2], np.uint8)
    cv2.setRNGSeed(0)
    cv2.grabCut(photo, labels, [*corner.tolist(), *(size - 2 * corner).tolist()], None, None, 3, cv2.GC_INIT_WITH_RECT)  # type: ignore[call-overload]
    return np.asarray(255 * (labels & 1))
