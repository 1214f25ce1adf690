"""Reading and writing the archive, with every part checked against the manifest."""

import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, BinaryIO, TypeVar

import msgspec

from edge_agent.errors import ModelError
from edge_agent.modelfile.manifest import FORMAT, Manifest, Part
from edge_agent.storage import StrPath

MANIFEST = "manifest.json"
MAX_FILE_BYTES, MAX_MANIFEST_BYTES = 8 << 30, 64 << 20
_MOST_EXPANSION = 8
"""falcn writes parts as they are, but a model that was unpacked and zipped again has them compressed."""
_UNPACKS_TOO_LARGE = "it is damaged: it would unpack to far more than a model of its size holds"
_BLOCK_BYTES = 1 << 20

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format: int


class ModelFile:
    """An open model file. Get one from `open_model`."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        assert archive.fp
        size = archive.fp.seek(0, os.SEEK_END)
        if size > MAX_FILE_BYTES:
            raise ModelError(f"it has {size / 2**30:.1f} GiB, and the limit is {MAX_FILE_BYTES >> 30}")
        most = _MOST_EXPANSION * size
        with self._member(MANIFEST, min(most, MAX_MANIFEST_BYTES)) as member:
            text = member.read(min(most, MAX_MANIFEST_BYTES))
        version = msgspec.json.decode(text, type=_Versioned).format
        if version > FORMAT:
            raise ModelError(f"it has format {version}, and this release reads up to {FORMAT}: upgrade falcn")
        self.manifest = msgspec.json.decode(text, type=Manifest)
        self.id = hashlib.sha256(text).hexdigest()[:12]
        if sum(part.size for part in self.manifest.parts.values()) > min(most, MAX_FILE_BYTES):
            raise ModelError(_UNPACKS_TOO_LARGE)

    def read(self, name: str) -> bytes:
        """Read and verify the bytes of the part that the manifest lists under this name."""
        with self.stream(name) as take:
            return take(self.manifest.parts[name].size)

    def table(self, name: str, kind: type[T]) -> T:
        """Decode a MessagePack part as `kind`. Fields of the type `memoryview` are not copied out of it."""
        return msgspec.msgpack.decode(self.read(name), type=kind)

    def check(self, name: str) -> None:
        """Verify a part's checksum without holding it in memory, or raise `ModelError`."""
        with self.stream(name):
            pass

    @contextmanager
    def stream(self, name: str) -> Iterator[Callable[[int], bytes]]:
        """Give a function that reads so many of a part's next bytes. The checksum is verified as the block ends."""
        if name not in self.manifest.parts:
            raise ModelError(f"it is damaged: it has no part '{name}'")
        part, checksum = self.manifest.parts[name], hashlib.sha256()
        with self._member(_member_name(part), part.size) as member:

            def take(size: int) -> bytes:
                if not 0 <= size <= part.size - member.tell() or len(data := member.read(size)) < size:
                    raise ModelError(f"it is damaged: the part '{name}' is too short")
                checksum.update(data)
                return data

            yield take
            while left := part.size - member.tell():
                take(min(left, _BLOCK_BYTES))
        if checksum.hexdigest() != part.sha256:
            raise ModelError(f"it is damaged: the part '{name}' has the wrong checksum")

    def _member(self, name: str, limit: int) -> IO[bytes]:
        info = self._archive.getinfo(name)
        # zipfile unpacks the other methods without bound, however little is asked for.
        if info.file_size > limit or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ModelError(_UNPACKS_TOO_LARGE)
        return self._archive.open(info)


@contextmanager
def open_model(path: StrPath) -> Iterator[ModelFile]:
    """Open a model file. Whatever is wrong with it, now or as its parts are read, is a `ModelError` that names it."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield ModelFile(archive)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error
    except MemoryError as error:
        raise ModelError(f"{path}: there is not enough memory to load it") from error
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ArithmeticError, ValueError, RuntimeError) as error:
        raise ModelError(f"{path}: not a falcn model, or a damaged one ({error})") from error


def describe(data: bytes) -> Part:
    """Give the manifest's entry for a part's bytes: their checksum and size."""
    return Part(hashlib.sha256(data).hexdigest(), len(data))


def write_model(target: BinaryIO, manifest: Manifest, parts: Mapping[str, bytes]) -> None:
    """Write the parts, and the manifest with their checksums. The same content gives the same bytes."""
    listed = {name: describe(data) for name, data in parts.items()}
    members = {MANIFEST: msgspec.json.encode(msgspec.structs.replace(manifest, parts=listed))}
    members |= {_member_name(listed[name]): data for name, data in parts.items()}
    with zipfile.ZipFile(target, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data)  # undated, and uncompressed so that it loads at once


def in_memory(manifest: Manifest, parts: Mapping[str, bytes]) -> ModelFile:
    """Build a model file in memory, so that it can be tested before it is written."""
    write_model(file := io.BytesIO(), manifest, parts)
    return ModelFile(zipfile.ZipFile(file))


def _member_name(part: Part) -> str:
    return f"parts/{part.sha256}"
