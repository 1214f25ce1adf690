"""From the text that names a camera to the code that reads it."""

import hashlib
import os
import re
from functools import partial
from pathlib import Path

from edge_agent.camera_settings import CameraSettings
from edge_agent.cameras.base import CameraError, Frames, SkipCounter, Source, Subscriber
from edge_agent.cameras.capture import stream_frames, usb_frames, video_frames
from edge_agent.cameras.csi import csi_frames
from edge_agent.cameras.http import http_frames
from edge_agent.cameras.stills import file_frames, folder_frames
from edge_agent.cameras.topic import PictureTopic
from edge_agent.cameras.watch import FolderWatcher
from edge_agent.errors import FalcnError
from edge_agent.pictures.files import is_picture
from edge_agent.urls import Url

_TOPIC_PATTERN = re.compile(r"((\+|[^/+#\0]*)/)*(\+|#|[^/+#\0]*)")


def make_source(camera: CameraSettings, link: Subscriber | None, state: Path | None) -> Source:
    """The source that a camera's settings name. Nothing is opened yet, so only one that could never work is refused."""
    try:
        return _make_source(str(camera.source), camera, link, state)
    except FalcnError as error:
        raise CameraError(f"camera `{camera.name}`: {error}") from None


def _make_source(text: str, camera: CameraSettings, link: Subscriber | None, state: Path | None) -> Source:
    kind, _, rest = text.partition(":")
    skipped = SkipCounter()
    if text.isdecimal() or re.match("/dev/(?!shm/)", text):
        return Source(partial(usb_frames, text), live=True)
    if kind == "csi":
        if not rest.isdecimal():
            raise CameraError("write a ribbon camera as csi:0 or csi:1")
        return Source(partial(csi_frames, int(rest)), live=True)
    if kind == "watch":
        folder = Path(os.path.expanduser(rest))  # noqa: PTH111 - never raises
        key = hashlib.sha256(os.fsencode(f"{camera.name}\0{folder.absolute()}")).hexdigest()[:16]
        watched = FolderWatcher(folder, state and state / f"watch-{key}.log", skipped)
        return Source(watched.frames, can_wait=True, skipped=skipped)
    if kind == "mqtt":
        if not rest or rest.startswith("//") or not _TOPIC_PATTERN.fullmatch(rest):
            raise CameraError("write mqtt: and then a topic on the agent's own broker, such as mqtt:esp32/picture")
        if link is None:
            raise CameraError("pictures from a topic need a broker: add --broker mqtt://HOST")
        return Source(PictureTopic(link, rest, skipped).frames, skipped=skipped)
    if rest.startswith("//"):
        reader = http_frames if Url.parse(text).scheme in ("http", "https") else stream_frames
        return Source(partial(reader, text.strip()), live=True)
    if not text:
        raise CameraError("its source is empty")
    return Source(partial(_path_frames, Path(text), skipped), finite=True, can_wait=True, skipped=skipped)


def _path_frames(path: Path, skipped: SkipCounter, camera: CameraSettings) -> Frames:
    if path.is_dir():
        return folder_frames(path, skipped, camera)
    if not path.exists():
        if {"@", "="} & set(str(path)):  # likely a mistyped URL, with a password
            raise CameraError("its source is no file or folder; a URL starts like rtsp:// or http://")
        raise CameraError(f"{path}: no such file or folder")
    return file_frames([path], skipped, camera) if is_picture(path) else video_frames(path, camera)
