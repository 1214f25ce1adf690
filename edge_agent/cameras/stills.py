"""Sources of pictures that each stand alone: files, a watched folder and a topic."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path

import msgspec

from edge_agent.cameras.frames import CameraError, Frame, Frames
from edge_agent.cameras.mjpeg import LARGEST_PICTURE_BYTES
from edge_agent.cameras.settings import CameraSettings
from edge_agent.errors import PictureError
from edge_agent.mqtt.connection import Message
from edge_agent.mqtt.link import Link
from edge_agent.pictures import Image
from edge_agent.pictures.files import SIDE, decode_picture, find_pictures, read_picture

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.25
_WAITING_PICTURES, _WAITING_BYTES = 64, 2 * LARGEST_PICTURE_BYTES


def file_frames(paths: Iterable[Path], camera: CameraSettings) -> Frames:
    for path in paths:
        yield _frame(str(path), partial(read_picture, path), camera)


def folder_frames(folder: Path, camera: CameraSettings) -> Frames:
    paths = list(find_pictures(folder))
    if not paths:
        raise CameraError(f"{folder}: no pictures here; to wait for some, use watch:{folder}")
    yield from file_frames(paths, camera)


class _Bookmark(msgspec.Struct, frozen=True, order=True):
    """A file as it was when last changed or moved. These sort in order of arrival."""

    changed_ns: int = 0
    path: bytes = b""
    size: int = 0
    version: int = 1


class WatchedFolder:
    """Each picture that appears or changes in a folder, once it has stopped growing.

    The `bookmark` file holds the last one handled, so a restart takes those that came meanwhile.
    """

    def __init__(self, folder: Path, bookmark: Path | None) -> None:
        self._folder, self._bookmark = folder, bookmark
        self._handled: set[_Bookmark] | None = None

    def frames(self, camera: CameraSettings) -> Frames:
        previous: set[_Bookmark] = set()
        while True:
            started = time.monotonic()
            present = self._list()
            rest_until = time.monotonic() + 20 * (time.monotonic() - started)  # large folders are listed less often
            if self._handled is None:
                last = self._read_bookmark()
                self._handled = {mark for mark in present if mark <= last}
            self._handled &= present
            # Strictly in order, or the bookmark could pass a file that has not been handled.
            for mark in takewhile(previous.__contains__, sorted(present - self._handled)):
                self._handled.add(mark)
                yield from file_frames([Path(os.fsdecode(mark.path))], camera)
                self._write_bookmark(mark)
            previous = present
            while True:
                time.sleep(_PAUSE_SECONDS)
                yield None
                if time.monotonic() >= rest_until:
                    break

    def _list(self) -> set[_Bookmark]:
        present = set()
        for path in find_pictures(self._folder):
            with suppress(OSError):  # it has just been taken away
                facts = path.stat()
                present.add(_Bookmark(facts.st_ctime_ns, bytes(path), facts.st_size))
        return present

    def _read_bookmark(self) -> _Bookmark:
        with suppress(OSError, msgspec.DecodeError):
            if self._bookmark:
                return msgspec.json.decode(self._bookmark.read_bytes(), type=_Bookmark)
        return _Bookmark()

    def _write_bookmark(self, mark: _Bookmark) -> None:
        with suppress(OSError):  # a full disk costs repeats after a restart, and must not stop recognition
            if self._bookmark:
                draft = self._bookmark.with_suffix(".new")
                draft.write_bytes(msgspec.json.encode(mark))
                draft.replace(self._bookmark)


class PictureTopic:
    """Pictures that cameras publish, each as the whole payload of a message. If too many wait, the oldest go."""

    def __init__(self, link: Link, pattern: str) -> None:
        self._waiting: deque[Message] = deque()
        self._arrival = threading.Condition()
        self._overflowing = False
        link.subscribe(pattern, self._receive)

    def frames(self, camera: CameraSettings) -> Frames:
        while True:
            with self._arrival:
                self._overflowing &= bool(self._waiting)
                self._arrival.wait_for(lambda: self._waiting, _PAUSE_SECONDS)
                message = self._waiting.popleft() if self._waiting else None
            yield _frame(message.topic, partial(decode_picture, message.payload), camera) if message else None

    def _receive(self, message: Message) -> None:
        if message.retained:  # an old picture, which the broker hands out again at every reconnect
            return
        if len(message.payload) > LARGEST_PICTURE_BYTES:
            log.warning("skipping %s: the picture is over %d MiB", message.topic, LARGEST_PICTURE_BYTES >> 20)
            return
        with self._arrival:
            waiting = self._waiting
            waiting.append(message)
            while len(waiting) > _WAITING_PICTURES or sum(len(one.payload) for one in waiting) > _WAITING_BYTES:
                waiting.popleft()
                if not self._overflowing:
                    log.warning("pictures on %s come faster than they are recognised: skipping some", message.topic)
                self._overflowing = True
            self._arrival.notify()


def _frame(name: str, read: Callable[[int | None], Image], camera: CameraSettings) -> Frame | None:
    name = os.fsencode(name).decode(errors="replace")  # JSON cannot carry a file name that is not Unicode
    try:
        return Frame(read(None if camera.zones else SIDE), time.monotonic(), name)  # a small zone needs every pixel
    except PictureError as error:
        log.warning("skipping %s: %s", name, error)
        return None
