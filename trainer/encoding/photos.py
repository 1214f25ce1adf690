"""Encoding photos and their augmented views, on every core."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from edge_agent.encoders import Encoder, FeatureExtractor
from edge_agent.errors import PictureError
from edge_agent.pictures import Image
from edge_agent.pictures.files import decode_picture, read_bytes
from edge_agent.pictures.resizing import fit_within
from trainer.encoding.augmentation import CLEAN_VIEWS, augment, without_thing
from trainer.encoding.cache import Encoding, EncodingCache
from trainer.encoding.faults import FAULTS
from trainer.gallery.folder import Photo
from trainer.parallel import parallel_map

THUMBNAIL_SIDE = 96
SECOND_LOOK_VIEWS = 3
"""The photo, a warped view and a spoiled one. The larger network needs no more, and each costs it dearly."""
_VIEWS_IN_ALL = 60_000


def views_for(photos: int) -> int:
    """Give the number of views of each photo, for a gallery of so many.

    It allows one for each fault, or fewer in a gallery so large that it covers them all anyway.
    """
    return int(np.clip(_VIEWS_IN_ALL // photos, CLEAN_VIEWS + 2, CLEAN_VIEWS + len(FAULTS)))


def thumbnail(picture: Image) -> bytes:
    """Encode a picture as a small JPEG, with nothing of the photo's EXIF."""
    return cv2.imencode(".jpg", fit_within(picture, THUMBNAIL_SIDE), [cv2.IMWRITE_JPEG_QUALITY, 65])[1].tobytes()


class PhotoEncoder:
    """Augments and encodes photos with the agent's own cleaning and runtime, and caches the results.

    A photo's views depend only on its content and the seed.
    """

    def __init__(self, encoders: Sequence[Encoder], seed: int = 0, *, cut_out: bool = False) -> None:
        self._features = FeatureExtractor(encoders)
        self._cache = EncodingCache(encoders, (seed, cut_out))
        self._seed, self._cut_out = seed, cut_out

    def files(self, photos: Iterable[Photo | Path], count: int) -> Iterator[Encoding | PictureError]:
        """Yield for each gallery photo or file the encoding of `count` views, or the reason why it cannot be read."""

        def encode(photo: Photo | Path) -> Encoding | PictureError:
            try:
                if isinstance(photo, Photo) and photo.box:  # a photo is known by its whole thumbnail
                    whole = thumbnail(replace(photo, box=None).read())
                    return self._encode_pixels(photo.read(), count)._replace(thumbnail=whole)
                if isinstance(photo, Photo) and photo.moment is not None:
                    return self._encode_pixels(photo.read(), count)
                data = read_bytes(photo.path if isinstance(photo, Photo) else photo)
                return self._encode(data, lambda: decode_picture(data), count)
            except PictureError as error:
                return PictureError(str(error))  # without the traceback, which holds the file's bytes

        return parallel_map(encode, photos)

    def pictures(self, pictures: Iterable[Image], count: int) -> Iterator[Encoding]:
        """Yield for each BGR picture the encoding of `count` views."""
        return parallel_map(lambda picture: self._encode_pixels(picture, count), pictures)

    def _encode_pixels(self, picture: Image, count: int) -> Encoding:
        return self._encode(picture.tobytes(), lambda: picture, count)

    def _encode(self, content: bytes, decode: Callable[[], Image], count: int) -> Encoding:
        digest = hashlib.sha256(content).hexdigest()
        if cached := self._cache.get(digest, count):
            return cached
        picture, rng = decode(), np.random.default_rng([self._seed, int(digest, 16)])
        copies = augment(picture, count, rng, cut_out=self._cut_out)
        features = np.array([self._features(view) for view in copies], np.float16)
        # One view is asked for only to compare photos, which needs no surroundings.
        around = self._features(without_thing(picture, rng)).astype(np.float16) if count > 1 else features[0]
        encoding = Encoding(features, thumbnail(picture), around)
        self._cache.put(digest, encoding)
        return encoding
