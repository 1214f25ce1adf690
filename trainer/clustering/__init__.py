"""Clustering photos without labels into groups.

>>> placements = sort_photos(paths, load_encoders(ENCODERS))
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_agent.encoders import Encoder
from edge_agent.errors import PictureError
from edge_agent.pictures import Image
from edge_agent.pictures.cleaning import has_impulses, remove_impulses
from edge_agent.pictures.files import read_picture
from edge_agent.pictures.resizing import fit_within
from trainer.arrays import Array, chunks
from trainer.clustering.spectral import STEPS, group
from trainer.encoding.augmentation import WORKING_SIDE, corrupt
from trainer.encoding.faults import FAULTS
from trainer.encoding.negatives import generic_strangers
from trainer.encoding.photos import PhotoEncoder
from trainer.encoding.scaling import fit_scaling
from trainer.gallery.folder import Photo
from trainer.parallel import parallel_map
from trainer.progress import Progress, silent, track

ENCODERS = ("mobilenetv3-large@148", "dinov2-small@112")
"""The first tells like things apart, and the second knows one thing in another pose."""
_ANCHOR_STRIDE = 8
_CORRUPTED_PHOTOS, _FAULTS_EACH = 64, 4


class Placement(NamedTuple):
    """A photo's group, numbered from 0 for the largest, how firmly it belongs there, and a small JPEG of it."""

    cluster: int
    membership: float
    thumbnail: bytes


class PhotoFeatures(NamedTuple):
    """What `group` takes for the readable photos, and each photo's thumbnail or error."""

    features: Array
    anchor: Array
    faults: Array
    outcomes: list[bytes | PictureError]


def sort_photos(
    photos: Sequence[Photo | Path],
    encoders: Sequence[Encoder],
    progress: Progress = silent,
    steps: int = STEPS,
    seed: int = 0,
) -> list[Placement | PictureError]:
    """Encode and cluster photos. Gives each one's placement, in order, or the reason why it cannot be read."""
    features, anchor, faults, outcomes = describe_photos(photos, encoders, progress)
    progress("Sorting", 0, 1)
    places = zip(*(column.tolist() for column in group(features, anchor, faults, steps, seed)), strict=True)
    progress("Sorting", 1, 1)
    return [item if isinstance(item, PictureError) else Placement._make((*next(places), item)) for item in outcomes]


def describe_photos(
    photos: Sequence[Photo | Path], encoders: Sequence[Encoder], progress: Progress = silent
) -> PhotoFeatures:
    """Encode photos for clustering, and measure how camera faults move their features.

    Each photo's features are averaged with its mirror image's, so that a thing facing left is near to itself facing
    right.
    """
    encoder = PhotoEncoder(encoders)
    anchor = _features(encoder, _generic_pictures()).mean(axis=0)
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
    copies = _features(encoder, _corrupted_sample(photos, progress)).reshape(-1, 1 + _FAULTS_EACH, len(anchor))
    faults = (copies[:, 1:] - copies[:, :1]).reshape(-1, len(anchor)) * scaling.factor
    outcomes = [errors.get(number) or next(read) for number in range(len(photos))]
    return PhotoFeatures(features, scaling(anchor), faults, outcomes)


def _features(encoder: PhotoEncoder, pictures: Iterable[Image]) -> Array:
    return np.array([encoding.features[0] for encoding in encoder.pictures(pictures, 1)], np.float32)


@cache
def _generic_pictures() -> list[Image]:
    return [stranger.picture for stranger in islice(generic_strangers(), 0, None, _ANCHOR_STRIDE)]


def _corrupted_sample(photos: Sequence[Photo | Path], progress: Progress) -> Iterator[Image]:
    """Some of the photos, each followed by its corrupted copies."""
    rng, faults = np.random.default_rng(0), cycle(range(len(FAULTS)))
    sample = [photos[number] for number in rng.permutation(len(photos))[:_CORRUPTED_PHOTOS].tolist()]
    for picture in track(parallel_map(_read, sample), "Trying faults", len(sample), progress):
        if not isinstance(picture, PictureError):
            yield picture
            yield from (corrupt(picture, fault, rng) for fault in islice(faults, _FAULTS_EACH))


def _read(photo: Photo | Path) -> Image | PictureError:
    try:
        picture = photo.read() if isinstance(photo, Photo) else read_picture(photo)
    except PictureError as error:
        return PictureError(str(error))  # without the traceback, which holds the file's bytes
    # Impulses must go before the picture shrinks, which would smear them.
    return fit_within(remove_impulses(picture) if has_impulses(picture) else picture, WORKING_SIDE)
