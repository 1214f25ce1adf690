"""Sources of pictures that each stand alone: files and folders."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from edge_agent.camera_settings import CameraSettings
from edge_agent.cameras.base import CameraError, Frames, SkipCounter
from edge_agent.errors import PictureError
from edge_agent.pictures import Image
from edge_agent.pictures.files import SIDE, find_pictures, read_picture
from edge_agent.pictures.frames import Frame

log = logging.getLogger(__name__)


def file_frames(paths: Sequence[Path], skipped: SkipCounter, camera: CameraSettings) -> Frames:
    """A frame of each file that can be read. If none can, that is raised as `CameraError`."""
    readable = False
    for path in paths:
        frame = still_frame(str(path), partial(read_picture, path), skipped, camera)
        readable |= frame is not None
        yield frame
    if not readable:
        raise CameraError(f"{paths[0]} cannot be read as a picture" + ", nor can any other there" * (len(paths) > 1))


def folder_frames(folder: Path, skipped: SkipCounter, camera: CameraSettings) -> Frames:
    """The same for the pictures in a folder and below it, in order of name."""
    if not (paths := list(find_pictures(folder))):
        raise CameraError(f"{folder}: no pictures here; to wait for some, use watch:{folder}")
    yield from file_frames(paths, skipped, camera)


def still_frame(
    name: str, read: Callable[[int | None], Image], skipped: SkipCounter, camera: CameraSettings
) -> Frame | None:
    """The frame that `read` decodes. A picture that cannot be read is logged and counted, and gives None."""
    name = os.fsencode(name).decode(errors="replace")  # JSON cannot carry a file name that is not Unicode
    try:
        return Frame(read(None if camera.zones else SIDE), time.monotonic(), name)  # a small zone needs every pixel
    except PictureError as error:
        log.warning("skipping %s: %s", name, error)
        skipped.add()
        return None
