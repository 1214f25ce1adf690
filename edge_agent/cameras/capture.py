"""The sources that OpenCV reads: USB cameras, network streams and video files."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np

from edge_agent.camera_settings import CameraSettings
from edge_agent.cameras.base import DEFAULT_FPS, CameraError, Frames, FrameSampler
from edge_agent.errors import PictureError
from edge_agent.pictures import Image
from edge_agent.pictures.frames import Frame
from edge_agent.pictures.videos import NO_VIDEO, is_cut_short, open_video


def usb_frames(device: str, camera: CameraSettings) -> Frames:
    """`device` is a number, or a path such as one under /dev/v4l/by-id, which stays the same after replugging."""
    linux = sys.platform == "linux"
    path = f"/dev/video{int(device)}" if device.isdecimal() else device
    if linux and not os.access(path, os.R_OK | os.W_OK):
        cause = "this user may not open it: add the user to the group `video`" if Path(path).exists() else None
        raise CameraError(f"{path}: {cause or 'no such camera: plug it in, or look in /dev/v4l/by-id'}")
    failure = f"{path}: cannot open it: another program may be using it"
    with _opened(path if linux else int(device), cv2.CAP_V4L2 if linux else cv2.CAP_ANY, [], failure) as capture:
        if camera.size:
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # USB 2 cannot carry large raw frames
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, camera.size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, camera.size[1])
        yield from _live_frames(capture, camera)


def stream_frames(url: str, camera: CameraSettings) -> Frames:
    """RTSP, and whatever else FFmpeg can play."""
    milliseconds = round(1000 * camera.timeout)
    timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, milliseconds, cv2.CAP_PROP_READ_TIMEOUT_MSEC, milliseconds]
    failure = "cannot open the stream: check its address, path, user and password"
    with _opened(url, cv2.CAP_FFMPEG, timeouts, failure) as capture:
        yield from _live_frames(capture, camera)


def video_frames(path: Path, camera: CameraSettings) -> Frames:
    """A file's frames in order, timed by its own clock."""
    pace, position = FrameSampler(camera.fps or DEFAULT_FPS), None
    with suppress(PictureError), open_video(path) as (capture, rate):
        while capture.grab():
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000  # raw streams have none, and joined ones jump back
            position = stamp if position is None or stamp > position else position + 1 / rate
            if pace.wants(position) and (image := _retrieve(capture)) is not None:
                yield Frame(image, position, position=round(position, 3))
    if position is None:
        raise CameraError(f"{path}: {NO_VIDEO}")
    if path.is_file() and is_cut_short(path):
        raise CameraError(f"{path}: the video is cut short, after {position:.1f} seconds")


def _live_frames(capture: cv2.VideoCapture, camera: CameraSettings) -> Frames:
    pace = FrameSampler(camera.fps or DEFAULT_FPS)
    while capture.grab():  # every frame is taken off, or they would queue up and grow stale
        now = time.monotonic()
        image = _retrieve(capture) if pace.wants(now) else None
        yield None if image is None else Frame(image, now)
    raise CameraError("it has stopped sending frames")


def _retrieve(capture: cv2.VideoCapture) -> Image | None:
    decoded, image = capture.retrieve()
    return np.asarray(image, np.uint8) if decoded else None


@contextmanager
def _opened(source: str | int, backend: int, options: list[int], failure: str) -> Iterator[cv2.VideoCapture]:
    # Otherwise one lock covers all opening, and a camera that does not answer holds up the others.
    os.environ.setdefault("OPENCV_FFMPEG_IS_THREAD_SAFE", "1")
    capture = cv2.VideoCapture(source, backend, options)
    try:
        if not capture.isOpened():
            raise CameraError(failure)
        yield capture
    finally:
        capture.release()
