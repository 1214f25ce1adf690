"""Opening video files, for cameras and galleries alike."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import cv2

from edge_agent.errors import PictureError

NO_VIDEO = "not a video, or a damaged one"
_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"skip", b"sidx", b"styp", b"uuid", b"meta")
_MATROSKA_ELEMENTS = (b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67")
"""The header, and the segment that holds all the rest."""


@contextmanager
def open_video(path: Path) -> Iterator[tuple[cv2.VideoCapture, float]]:
    """Gives a video file's capture and its frames a second. A file that is no video raises `PictureError`."""
    with path.open("rb") as file:
        capture = cv2.VideoCapture(_name_of(file), cv2.CAP_FFMPEG)
        try:
            if not capture.isOpened():
                raise PictureError(NO_VIDEO)
            capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # phones store video sideways, and OpenCV 4.11 leaves it so
            rate = capture.get(cv2.CAP_PROP_FPS)
            yield capture, rate if rate > 0 else 25
        finally:
            capture.release()


def is_cut_short(path: Path) -> bool:
    """Whether an MP4, MOV, AVI, MKV or WebM file ends before its container says that it does.

    Counting frames cannot tell: a trimmed or variable-rate video states more than it has.
    """
    size, end = path.stat().st_size, 0
    with path.open("rb") as file:
        while end < size and (length := _stated_length(file, end)):
            end += length
    return end > size


def _stated_length(file: BinaryIO, offset: int) -> int:
    """That of the container's top-level element at this offset, or 0 if there is none that states one."""
    file.seek(offset)
    head = file.read(16).ljust(16, b"\0")
    if head.startswith(b"RIFF"):
        length = int.from_bytes(head[4:8], "little")
        return 8 + length if length < 0xFFFFFFFF else 0
    if head[:4] in _MATROSKA_ELEMENTS and head[4]:
        width = 9 - head[4].bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(head[4 : 4 + width], "big") & unknown
        return 4 + width + length if length < unknown else 0
    if head[4:8] in _MP4_BOXES:
        length = int.from_bytes(head[:4], "big")
        return int.from_bytes(head[8:], "big") if length == 1 else length
    return 0


def _name_of(file: BinaryIO) -> str:
    """A name whose bytes are not UTF-8 crashes OpenCV."""
    name = str(Path(file.name).absolute())
    return f"/dev/fd/{file.fileno()}" if re.search("[\udc80-\udcff]", name) else name
