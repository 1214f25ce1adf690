"""Opening video files, for cameras and galleries alike."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import cv2

from edge_agent.errors import PictureError

NO_VIDEO = "not a video, or a damaged one"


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


def _name_of(file: BinaryIO) -> str:
    """A name whose bytes are not UTF-8 crashes OpenCV."""
    name = str(Path(file.name).absolute())
    return f"/dev/fd/{file.fileno()}" if re.search("[\udc80-\udcff]", name) else name
