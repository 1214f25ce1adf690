"""Pictures as the page gets them: always a fresh JPEG, since a browser cannot show every format or a video's frame."""

import io
import math
from functools import lru_cache

import cv2
from PIL import Image as Pillow
from PIL import ImageOps

from edge_agent.pictures import Image
from edge_agent.pictures.resizing import fit_within
from trainer.gallery.folder import Photo

_SHEET_TILE_SIDE, _TILE_SIDE, _LARGE_SIDE = 64, 320, 1280


def jpeg(picture: Image, side: int) -> bytes:
    """The picture as a JPEG of at most `side` pixels."""
    return cv2.imencode(".jpg", fit_within(picture, side), [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


@lru_cache(maxsize=4096)
def tile(photo: Photo, version: str) -> bytes:
    """A small JPEG of a photo, which is cached for as long as its `version` holds."""
    return jpeg(photo.read(_TILE_SIDE), _TILE_SIDE)


def large(photo: Photo) -> bytes:
    """A JPEG of a photo for the viewer."""
    return jpeg(photo.read(), _LARGE_SIDE)


def sheet(thumbnails: list[bytes]) -> bytes:
    """The middle of each, row by row in the smallest square that holds them. One request then does for a cluster."""
    columns, side = math.ceil(len(thumbnails) ** 0.5), _SHEET_TILE_SIDE
    whole, file = Pillow.new("RGB", (columns * side, columns * side)), io.BytesIO()
    for number, thumbnail in enumerate(thumbnails):
        row, column = divmod(number, columns)
        whole.paste(
            ImageOps.fit(Pillow.open(io.BytesIO(thumbnail), formats=["JPEG"]), (side, side)),
            (column * side, row * side),
        )
    whole.save(file, "JPEG", quality=85)
    return file.getvalue()
