"""Encodings kept on disk by content, so that training again encodes only the new photos."""

import hashlib
import shutil
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from edge_agent.encoders import Encoder
from trainer.arrays import Array
from trainer.caches import cache_folder

_KEYED_SOURCES = {
    "edge_agent": (
        *(
            "pictures/files.py",
            "pictures/pixels.py",
            "pictures/resizing.py",
            "pictures/cleaning.py",
            "pictures/backdrop.py",
        ),
        *("encoders/classic.py", "encoders/tamura.py"),
    ),
    "trainer": ("encoding/faults.py", "encoding/augmentation.py", "encoding/cutouts.py", "encoding/photos.py"),
}
"""The code that decides what an encoding holds. It is part of the key, so no release reads another's stale entries."""
_KEPT_SECONDS = 60 * 86400


class Encoding(NamedTuple):
    """A photo's features as views x features, its thumbnail as a JPEG, and the features of its surroundings."""

    features: Array
    thumbnail: bytes
    surroundings: Array


class _Entry(msgspec.Struct):
    """Not numpy's own format: that is read through `ast`, which fails in Python 3.11.7 when threads use it at once."""

    views: int
    features: bytes
    thumbnail: bytes
    checksum: int


class EncodingCache:
    """The cached encodings for one set of encoders and one `recipe` for views. A disk error costs only time."""

    def __init__(self, encoders: Sequence[Encoder], recipe: object) -> None:
        key = hashlib.sha256(f"{recipe} {[(encoder.name, encoder.size) for encoder in encoders]}".encode())
        sources = [
            files(package).joinpath(name).read_bytes() for package, names in _KEYED_SOURCES.items() for name in names
        ]
        for content in [*sources, *(encoder.graph or b"" for encoder in encoders)]:
            key.update(content)
        self._folder = cache_folder() / "encodings" / key.hexdigest()[:16]
        _sweep(self._folder)

    def get(self, digest: str, views: int) -> Encoding | None:
        """Give the first `views` views of the photo with this digest, or None unless so many are cached and intact."""
        with suppress(OSError, ValueError):
            entry = msgspec.msgpack.decode(self._path(digest).read_bytes(), type=_Entry)
            if entry.views >= views and entry.checksum == zlib.crc32(entry.features + entry.thumbnail):
                features = np.frombuffer(entry.features, "<f2").reshape(entry.views + 1, -1)
                return Encoding(features[:views].copy(), entry.thumbnail, features[-1].copy())
        return None

    def put(self, digest: str, encoding: Encoding) -> None:
        """Store a photo's encoding under the digest of its content."""
        features = np.vstack([encoding.features, encoding.surroundings]).astype("<f2").tobytes()
        thumbnail = encoding.thumbnail
        entry = _Entry(len(encoding.features), features, thumbnail, zlib.crc32(features + thumbnail))
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            # Written in place: the checksum tells a torn entry from a whole one.
            self._path(digest).write_bytes(msgspec.msgpack.encode(entry))

    def _path(self, digest: str) -> Path:
        return self._folder / f"{digest}.msgpack"


def _sweep(in_use: Path) -> None:
    """Remove the sets that nothing has used for long. Each release, seed and choice of encoders starts another."""
    with suppress(OSError):
        in_use.mkdir(parents=True, exist_ok=True)
        in_use.touch()
        for other in in_use.parent.glob("[0-9a-f]" * len(in_use.name)):
            if time.time() - other.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(other)
