"""The `watch:` source: pictures as they arrive in a folder."""

import os
import time
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import msgspec

from edge_agent.camera_settings import CameraSettings
from edge_agent.cameras.base import POLL_SECONDS, Frames
from edge_agent.cameras.stills import file_frames
from edge_agent.pictures.files import find_pictures


class _Bookmark(msgspec.Struct, frozen=True, order=True):
    """A file as it was when last changed or moved. These sort in order of arrival."""

    changed_ns: int = 0
    path: bytes = b""
    size: int = 0
    version: int = 1


class FolderWatcher:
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
                time.sleep(POLL_SECONDS)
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
