"""Reading and writing the archive, with every part checked against the manifest."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from edge_agent.errors import ModelError
from edge_agent.modelfile.manifest import FORMAT, Manifest, Part

MANIFEST = "manifest.json"
MAX_MANIFEST_BYTES = 64 << 20

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format: int


class ModelFile:
    """An open model file. Get one from `open_model`."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        text = self._member(MANIFEST, MAX_MANIFEST_BYTES)
        version = msgspec.json.decode(text, type=_Versioned).format
        if version > FORMAT:
            raise ModelError(f"it has format {version}, and this release reads up to {FORMAT}: upgrade falcn")
        self.manifest = msgspec.json.decode(text, type=Manifest)
        self.id = hashlib.sha256(text).hexdigest()[:12]

    def read(self, name: str) -> bytes:
        """The bytes of the part that the manifest lists under this name."""
        part = self.manifest.parts[name]
        data = self._member(_member_name(part), part.size)
        if describe(data) != part:
            raise ModelError(f"it is damaged: the part '{name}' has the wrong checksum")
        return data

    def table(self, name: str, kind: type[T]) -> T:
        """A part that is stored as MessagePack."""
        return msgspec.msgpack.decode(self.read(name), type=kind)

    def _member(self, name: str, limit: int) -> bytes:
        with self._archive.open(name) as member:
            return member.read(limit)


@contextmanager
def open_model(path: Path) -> Iterator[ModelFile]:
    """Open a model file. Whatever is wrong with it, now or as its parts are read, is a `ModelError` that names it."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield ModelFile(archive)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError) as error:
        raise ModelError(f"{path}: not a falcn model, or a damaged one ({error})") from error


def describe(data: bytes) -> Part:
    return Part(hashlib.sha256(data).hexdigest(), len(data))


def write_model(target: BinaryIO, manifest: Manifest, parts: Mapping[str, bytes]) -> None:
    """Write the parts, and the manifest with their checksums. The same content gives the same bytes."""
    listed = {name: describe(data) for name, data in parts.items()}
    members = {MANIFEST: msgspec.json.encode(msgspec.structs.replace(manifest, parts=listed))}
    members |= {_member_name(listed[name]): data for name, data in parts.items()}
    with zipfile.ZipFile(target, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data)  # undated, and uncompressed so that it loads at once


def _member_name(part: Part) -> str:
    return f"parts/{part.sha256}"
