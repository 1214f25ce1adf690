"""Pictures as the page gets them: always a fresh JPEG, since a browser cannot show every format or a video's frame."""

from functools import lru_cache

import cv2

from edge_agent.pictures import Image
from trainer.encoding.views import fit_within
from trainer.gallery.folder import Photo

_TILE_SIDE, _LARGE_SIDE = 320, 1280


def jpeg(picture: Image, side: int) -> bytes:
    return cv2.imencode(".jpg", fit_within(picture, side), [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


@lru_cache(maxsize=4096)
def tile(photo: Photo, version: str) -> bytes:
    return jpeg(photo.read(_TILE_SIDE), _TILE_SIDE)


def large(photo: Photo) -> bytes:
    return jpeg(photo.read(), _LARGE_SIDE)
