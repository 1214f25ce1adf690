"""Sorting photos without labels into groups.

>>> placements = sort_photos(paths, load_encoders(ENCODERS))
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_agent.encoders import Encoder
from edge_agent.errors import PictureError
from edge_agent.pictures import Image
from edge_agent.pictures.cleaning import has_impulses, remove_impulses
from edge_agent.pictures.files import read_picture
from trainer.encoding.photos import PhotoEncoder
from trainer.encoding.scaling import fit_scaling
from trainer.encoding.strangers import generic_strangers
from trainer.encoding.views import WORKING_SIDE, fit_within
from trainer.gallery.folder import Photo
from trainer.learning.arrays import Array, chunks
from trainer.learning.grouping import STEPS, group
from trainer.parallel import parallel_map
from trainer.progress import Progress, silent, track

ENCODERS = ("mobilenetv3-large@148", "dinov2-small@112")
"""The first tells like things apart, and the second knows one thing in another pose."""
_ANCHOR_STRIDE = 8


class Placement(NamedTuple):
    """A photo's group, numbered from 0 for the largest, how firmly it belongs there, and a small JPEG of it."""

    cluster: int
    membership: float
    thumbnail: bytes


class Described(NamedTuple):
    """The readable photos' features, those of pictures in general, and each photo's thumbnail or error."""

    features: Array
    anchor: Array
    outcomes: list[bytes | PictureError]


def sort_photos(
    photos: Sequence[Photo | Path],
    encoders: Sequence[Encoder],
    progress: Progress = silent,
    steps: int = STEPS,
    seed: int = 0,
) -> list[Placement | PictureError]:
    """For each photo, in order, its place or the reason why it cannot be read."""
    features, anchor, outcomes = describe_photos(photos, encoders, progress)
    progress("Sorting", 0, 1)
    places = zip(*(column.tolist() for column in group(features, anchor, steps, seed)), strict=True)
    progress("Sorting", 1, 1)
    return [item if isinstance(item, PictureError) else Placement._make((*next(places), item)) for item in outcomes]


def describe_photos(
    photos: Sequence[Photo | Path], encoders: Sequence[Encoder], progress: Progress = silent
) -> Described:
    """A photo is encoded as it is and mirrored, so that a thing facing left is near to itself facing right."""
    encoder = PhotoEncoder(encoders)
    generic = (stranger.picture for stranger in islice(generic_strangers(), 0, None, _ANCHOR_STRIDE))
    anchor = np.array([encoding.features[0] for encoding in encoder.pictures(generic, 1)], np.float32).mean(axis=0)
    errors: dict[int, PictureError] = {}

    def both_ways() -> Iterator[Image]:
        for number, picture in enumerate(track(parallel_map(_read, photos), "Encoding photos", len(photos), progress)):
            if isinstance(picture, PictureError):
                errors[number] = picture
            else:
                yield from (picture, picture[:, ::-1].copy())

    features, thumbnails = np.empty((len(photos), len(anchor)), np.float32), list[bytes]()
    encodings = encoder.pictures(both_ways(), 1)
    for straight, mirrored in zip(encodings, encodings, strict=True):
        features[len(thumbnails)] = straight.features[0] / 2 + mirrored.features[0] / 2
        thumbnails.append(straight.thumbnail)
    features, read = features[: len(thumbnails)], iter(thumbnails)
    scaling = fit_scaling(features if len(features) else anchor[None], encoders)
    for part in chunks(*features.shape):
        features[part] = scaling(features[part])
    return Described(features, scaling(anchor), [errors.get(number) or next(read) for number in range(len(photos))])


def _read(photo: Photo | Path) -> Image | PictureError:
    try:
        picture = photo.read() if isinstance(photo, Photo) else read_picture(photo)
    except PictureError as error:
        return PictureError(str(error))  # without the traceback, which holds the file's bytes
    # Impulses must go before the picture shrinks, which would smear them.
    return fit_within(remove_impulses(picture) if has_impulses(picture) else picture, WORKING_SIDE)
