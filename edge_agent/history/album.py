"""The pictures that a device keeps on its disk, one in each file, until they are collected."""

import logging
import re
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge_agent.protocol.commands import Picture
from edge_agent.storage import remove_drafts, replacing

log = logging.getLogger(__name__)

_NAME = re.compile(r"\d{20}-[0-9a-f]{4}(-named|-empty)?")
"""Its time in nanoseconds, and the shelf that it competes for."""
_SHELVES = {"doubtful": "-named", "named": "-named", "empty": "-empty"}
_MOST_EMPTY = 24


def picture_name(kind: str) -> str:
    """Give a new name for a picture of this kind. Names sort by time."""
    return f"{time.time_ns():020}-{secrets.token_hex(2)}{_SHELVES.get(kind, '')}"


class Album:
    """Holds up to `limit` pictures. Safe on any thread.

    A picture is deleted only to make room for one other. So a lower limit, or none, costs none that wait.
    """

    def __init__(self, folder: Path, limit: int) -> None:
        self.limit, self._folder, self._lock = limit, folder, threading.Lock()
        self._names = sorted(path.stem for path in folder.glob("*.picture") if _NAME.fullmatch(path.stem))
        remove_drafts(folder)

    def add(self, picture: Picture) -> None:
        """Keep a picture, if the disk takes it."""
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(self._path(picture.name)) as draft:
                draft.write_bytes(msgspec.msgpack.encode(picture))
        except OSError as error:
            log.warning("a picture cannot be kept in %s (%s)", self._folder, error.strerror)
            return
        with self._lock:
            self._names.append(picture.name)
            surplus = self._surplus()
        if surplus:
            with suppress(OSError):
                self.discard(surplus)

    def pictures(self, after: str = "") -> Iterator[Picture]:
        """Yield those whose names sort after this, oldest first."""
        with self._lock:
            names = sorted(name for name in self._names if name > after)
        return filter(None, map(self.get, names))

    def get(self, name: str) -> Picture | None:
        """Give the picture of this name, if there is one. A damaged one is deleted."""
        if name in self._names:
            with suppress(ValueError, FileNotFoundError):
                return replace(msgspec.msgpack.decode(self._path(name).read_bytes(), type=Picture), name=name)
            self.discard(name)
        return None

    def discard(self, name: str) -> None:
        """Delete a picture, if there is one of this name."""
        with self._lock:
            if name in self._names:
                self._path(name).unlink(missing_ok=True)
                self._names.remove(name)

    def _surplus(self) -> str | None:
        """The oldest on the fullest shelf, so that a day of passers-by does not push out last night's one event."""
        shelves = defaultdict(list)
        for name in self._names:
            shelves[name[25:]].append(name)
        if len(shelves["-empty"]) > _MOST_EMPTY:
            return shelves["-empty"][0]
        return max(shelves.values(), key=len)[0] if len(self._names) > self.limit else None

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.picture"
