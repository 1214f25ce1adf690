"""Finding and decoding picture files."""

import os
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from edge_agent.errors import PictureError
from edge_agent.pictures import Image

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".avif", ".tif", ".tiff", ".bmp", ".gif"}
    | {".pgm", ".ppm", ".heic", ".heif"}
)
_SYSTEM_FOLDERS = frozenset({"@eaDir", "@Recycle", "#recycle", "#snapshot", "$RECYCLE.BIN", "__MACOSX"})


def is_picture(path: Path) -> bool:
    """Whether the name is that of a picture which the user can see."""
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def find_pictures(folder: Path) -> Iterator[Path]:
    """Every picture below `folder`, in order of name. Links are followed, but never round a loop."""
    return _walk(folder, frozenset())


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:
        return
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        path = folder / entry.name
        if not os.path.isdir(entry):  # noqa: PTH112 - never raises, whatever a link points at
            if is_picture(path):
                yield path
        elif not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS:
            yield from _walk(path, above | {real})


def decode_picture(data: bytes) -> Image:
    """The picture in a file's bytes, turned upright."""
    if not data:
        raise PictureError("the file is empty")
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    except cv2.error as error:
        raise PictureError("the picture is damaged or too large") from error
    if image is None and data[4:12] in (b"ftypheic", b"ftypheix", b"ftypmif1"):
        raise PictureError("HEIC pictures cannot be read: save it as a JPEG")
    if image is None:
        raise PictureError("not a picture, or a damaged one")
    return np.asarray(image, np.uint8)


def read_bytes(path: Path) -> bytes:
    """A picture file's bytes. OpenCV's own `imread` fails on non-ASCII paths on Windows."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise PictureError(error.strerror) from error


def read_picture(path: Path) -> Image:
    """The picture in a file. The error gives the cause, and leaves naming the file to the caller."""
    return decode_picture(read_bytes(path))
