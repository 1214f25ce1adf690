"""A video in a gallery, which counts as photos taken at even steps through it."""

import re
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from edge_agent.errors import PictureError
from edge_agent.pictures import Image
from edge_agent.pictures.files import SIDE, reduction_for
from edge_agent.pictures.videos import open_video

SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".3gp", ".mts", ".mpg", ".mpeg", ".wmv"})
PHOTOS_A_SECOND, MOST_PHOTOS = 2, 24
"""More would be near copies of these, and would crowd the label's other photos out."""
_MOMENT = re.compile(r"#t=[0-9.e+]+\Z")
"""As in a URL of a video. No file that counts has a name that ends so."""


def frame_name(file: str, moment: float) -> str:
    """Give the name of the frame at so many seconds into a video, such as `mug/clip.mp4#t=1.5`."""
    return f"{file}#t={moment:g}"


def split_frame_name(name: str) -> tuple[str, str]:
    """Split any photo's name into its file and what follows: `#t=1.5` for a video's frame, and else nothing."""
    file = _MOMENT.sub("", name)
    return file, name[len(file) :]


def moments_of(video: Path) -> list[float]:
    """Give the seconds at which to sample a video.

    One that cannot be read has one moment, and reading that says why.
    """
    try:
        status = video.stat()
        return list(_moments(video, status.st_size, status.st_mtime_ns))
    except (PictureError, OSError):
        return [0.0]


@lru_cache(maxsize=4096)  # the studio lists its gallery every few seconds
def _moments(video: Path, *_version: int) -> list[float]:
    with open_video(video) as (capture, rate):
        frames = _stated_frames(capture) or sum(iter(capture.grab, False))
    count = int(np.clip(frames / rate * PHOTOS_A_SECOND, 1, MOST_PHOTOS))
    return sorted({round(int((step + 0.5) * frames / count) / rate, 2) for step in range(count)})


def read_moment(video: Path, moment: float, side: int | None = SIDE) -> Image:
    """Decode the frame at so many seconds, upright and shrunk as a picture file would be, or raise `PictureError`."""
    try:
        with open_video(video) as (capture, rate):
            if _stated_frames(capture):
                capture.set(cv2.CAP_PROP_POS_FRAMES, round(moment * rate))
            else:
                all(capture.grab() for _ in range(round(moment * rate)))
            decoded, frame = capture.read()
    except OSError as error:
        raise PictureError(error.strerror) from error
    if not decoded:
        raise PictureError("the video is damaged or cut short")
    scale = 1 / reduction_for(frame.shape[:2], side)
    return np.asarray(cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)


def _stated_frames(capture: cv2.VideoCapture) -> int:
    """0 for a video that does not state its length, as browsers record them. OpenCV cannot seek in those."""
    return max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
