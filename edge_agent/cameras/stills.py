"""Sources of pictures that each stand alone: files and folders."""

import logging
import os
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from edge_agent.camera_settings import CameraSettings
from edge_agent.cameras.base import CameraError, Frames
from edge_agent.errors import PictureError
from edge_agent.pictures import Image
from edge_agent.pictures.files import SIDE, find_pictures, read_picture
from edge_agent.pictures.frames import Frame

log = logging.getLogger(__name__)


def file_frames(paths: Iterable[Path], camera: CameraSettings) -> Frames:
    for path in paths:
        yield still_frame(str(path), partial(read_picture, path), camera)


def folder_frames(folder: Path, camera: CameraSettings) -> Frames:
    paths = list(find_pictures(folder))
    if not paths:
        raise CameraError(f"{folder}: no pictures here; to wait for some, use watch:{folder}")
    yield from file_frames(paths, camera)


def still_frame(name: str, read: Callable[[int | None], Image], camera: CameraSettings) -> Frame | None:
    name = os.fsencode(name).decode(errors="replace")  # JSON cannot carry a file name that is not Unicode
    try:
        return Frame(read(None if camera.zones else SIDE), time.monotonic(), name)  # a small zone needs every pixel
    except PictureError as error:
        log.warning("skipping %s: %s", name, error)
        return None
