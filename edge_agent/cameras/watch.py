"""The `watch:` source: pictures as they arrive in a folder."""

import hashlib
import os
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from edge_agent.camera_settings import CameraSettings
from edge_agent.cameras.base import POLL_SECONDS, Frames, SkipCounter
from edge_agent.cameras.stills import still_frame
from edge_agent.pictures.files import find_pictures, read_picture
from edge_agent.reserve import Reserve
from edge_agent.storage import replacing

_SPARE_ENTRIES = 1000
"""The list of handled files is rewritten once it has this many more entries than twice what the folder needs."""


class _File(NamedTuple):
    """A file as it was when last changed or moved. These sort in order of arrival, as far as the clock tells."""

    changed_ns: int
    path: bytes
    size: int
    written_ns: int

    @property
    def digest(self) -> bytes:
        """Any move or change alters this, even one of the file's permissions."""
        return _digest(b"%d %s %d" % (self.changed_ns, self.path, self.size))

    @property
    def lasting_digest(self) -> bytes:
        """This outlasts `chmod` and `chown`. It leaves the inode out, which FAT numbers anew at each mount."""
        return _digest(b"written %d %s %d" % (self.written_ns, self.path, self.size))


class _Bookmark(msgspec.Struct):
    """What release 0.1.0 kept: only the last file that was handled."""

    changed_ns: int
    path: bytes
    size: int


class _HandledFiles:
    """The files that have been recognised. With a `path`, a line there for each keeps them over a restart."""

    def __init__(self, path: Path | None, present: Collection[_File]) -> None:
        self._path = path
        self._digests: set[bytes] = set()
        if path and path.exists():
            self._digests = set(path.read_bytes().split())
        elif path:
            with suppress(OSError, ValueError):
                old = msgspec.json.decode(path.with_suffix(".json").read_bytes(), type=_Bookmark)
                self._rewrite(_digests(file for file in present if file[:3] <= (old.changed_ns, old.path, old.size)))

    def new_among(self, present: set[_File], previous: set[_File] | None) -> set[_File]:
        """The files of a listing that need recognising and were not in the `previous` one, if there was one.

        One that was seen to leave and has been put back is new. One that stayed is new only if it was written to.
        """
        if not (changed := {file for file in present.difference(previous or ()) if file.digest not in self._digests}):
            return changed
        stayed = self._digests & {file.lasting_digest for file in (present if previous is None else previous)}
        return {file for file in changed if file.lasting_digest not in stayed}

    def add(self, file: _File, present: Collection[_File]) -> None:
        self._digests |= (digests := _digests([file]))
        with suppress(OSError):  # a disk that takes nothing costs repeats after a restart, but must not stop us
            if len(self._digests) > 2 * len(digests) * len(present) + _SPARE_ENTRIES:
                self._rewrite(self._digests & _digests(present))
            elif self._path:
                Reserve(self._path.parent).spend_on(partial(_append, self._path, b"\n".join([b"", *digests])))

    def _rewrite(self, digests: set[bytes]) -> None:
        self._digests = digests
        if self._path:
            Reserve(self._path.parent).spend_on(partial(_replace, self._path, b"\n".join(digests)))


class FolderWatcher:
    """Gives each picture that appears or changes in a folder, once it has stopped growing.

    The file `memory` lists those that were handled, so a restart takes all others, whatever their dates.
    """

    def __init__(self, folder: Path, memory: Path | None, skipped: SkipCounter) -> None:
        self._folder, self._memory, self._skipped = folder, memory, skipped
        self._handled: _HandledFiles | None = None

    def frames(self, camera: CameraSettings) -> Frames:
        settling: set[_File] = set()
        previous: set[_File] | None = None
        while True:
            started = time.monotonic()
            present = self._list()
            rest_until = time.monotonic() + 20 * (time.monotonic() - started)  # large folders are listed less often
            handled = self._handled = self._handled or _HandledFiles(self._memory, present)
            for file in sorted(settling & present):
                path = Path(os.fsdecode(file.path))
                yield still_frame(str(path), partial(read_picture, path), self._skipped, camera)
                handled.add(file, present)
            settling, previous = handled.new_among(present, previous), present
            while True:
                time.sleep(POLL_SECONDS)
                yield None
                if time.monotonic() >= rest_until:
                    break

    def _list(self) -> set[_File]:
        present = set()
        for path in find_pictures(self._folder):
            with suppress(OSError):  # it has just been taken away
                facts = path.stat()
                present.add(_File(facts.st_ctime_ns, bytes(path), facts.st_size, facts.st_mtime_ns))
        return present


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest()[:20].encode()


def _digests(files: Iterable[_File]) -> set[bytes]:
    return {digest for file in files for digest in (file.digest, file.lasting_digest)}


def _append(path: Path, data: bytes) -> None:
    with path.open("ab") as file:
        file.write(data)


def _replace(path: Path, data: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(data)
