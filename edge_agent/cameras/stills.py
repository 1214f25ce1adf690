"""Sources of pictures that each stand alone: files, a watched folder and a topic."""

import logging
import os
import queue
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path

import msgspec

from edge_agent.cameras.frames import CameraError, Frame, Frames
from edge_agent.cameras.mjpeg import LARGEST_PICTURE_BYTES
from edge_agent.errors import PictureError
from edge_agent.mqtt.connection import Message
from edge_agent.mqtt.link import Link
from edge_agent.pictures import Image
from edge_agent.pictures.files import decode_picture, find_pictures, read_picture

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.25
_WAITING_PICTURES = 64


def file_frames(paths: Iterable[Path]) -> Frames:
    for path in paths:
        yield _frame(str(path), partial(read_picture, path))


def folder_frames(folder: Path) -> Frames:
    paths = list(find_pictures(folder))
    if not paths:
        raise CameraError(f"{folder}: no pictures here; to wait for some, use watch:{folder}")
    yield from file_frames(paths)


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

    def frames(self) -> Frames:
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
                yield from file_frames([Path(os.fsdecode(mark.path))])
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
    """Pictures that cameras publish, each as the whole payload of a message."""

    def __init__(self, link: Link, pattern: str) -> None:
        self._messages: queue.Queue[Message] = queue.Queue()
        link.subscribe(pattern, self._receive)

    def frames(self) -> Frames:
        while True:
            message = None
            with suppress(queue.Empty):
                message = self._messages.get(timeout=_PAUSE_SECONDS)
            yield _frame(message.topic, partial(decode_picture, message.payload)) if message else None

    def _receive(self, message: Message) -> None:
        if message.retained:  # an old picture, which the broker hands out again at every reconnect
            return
        if len(message.payload) > LARGEST_PICTURE_BYTES:
            log.warning("skipping %s: the picture is over %d MiB", message.topic, LARGEST_PICTURE_BYTES >> 20)
            return
        if self._messages.qsize() >= _WAITING_PICTURES:
            with suppress(queue.Empty):
                self._messages.get_nowait()
        self._messages.put(message)


def _frame(name: str, read: Callable[[], Image]) -> Frame | None:
    name = os.fsencode(name).decode(errors="replace")  # JSON cannot carry a file name that is not Unicode
    try:
        return Frame(read(), time.monotonic(), name)
    except PictureError as error:
        log.warning("skipping %s: %s", name, error)
        return None
