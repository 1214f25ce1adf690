"""Reading users' text files, and replacing files and small JSON records so that no crash can tear them."""

import errno
import itertools
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol, TypeAlias, TypeVar

import msgspec

from edge_agent.errors import FalcnError

StrPath: TypeAlias = str | os.PathLike[str]


def read_text(path: Path, limit: int) -> str:
    """A file of up to `limit` bytes in any form of Unicode, such as the UTF-16 of PowerShell and Excel."""
    if path.stat().st_size > limit:
        raise FalcnError(f"{path}: it is over the limit of {limit >> 20} MiB for such a file")
    with path.open("rb") as file:
        data = file.read(limit)
    return data.decode(json.detect_encoding(data))


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Gives the path of a draft to write. If the block ends without an error, the draft takes `target`'s place.

    As with writing in place, a link stays a link, a private file stays private, and an error names `target`.
    """
    if target.exists() and not (target.is_file() or target.is_dir()):  # root would replace /dev/null for everyone
        raise OSError(errno.EINVAL, "it is a device or a pipe: name a file", str(target))
    real = Path(os.path.realpath(target))
    draft = real.with_name(f".{secrets.token_hex(4)}.draft")
    try:
        yield draft
        with draft.open("rb+") as file:
            with suppress(OSError):  # there is no earlier file, or the disk knows no permissions
                shutil.copymode(real, draft)
            os.fsync(file.fileno())
        draft.replace(real)
        _sync_folder(real.parent)
    except OSError as error:
        if error.filename == str(draft) or error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = str(target)
        raise
    finally:
        with suppress(OSError):  # it is gone, or could never be made
            draft.unlink()


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class _Record(Protocol):
    @property
    def version(self) -> int: ...


R = TypeVar("R", bound=_Record)


def read_record(path: Path, blank: R) -> R:
    """The record in a JSON file, of the type and version of `blank`, or `blank` itself if there is no file."""
    try:
        record = msgspec.json.decode(path.read_bytes(), type=type(blank))
    except (FileNotFoundError, NotADirectoryError):
        return blank
    except (OSError, ValueError, RecursionError) as error:
        raise FalcnError(f"{path} cannot be read ({error})") from error
    if record.version != blank.version:
        raise FalcnError(f"{path} was written by another release of falcn")
    return record


def write_record(path: Path, record: _Record) -> None:
    """Replace the file with the record as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.encode(record))


def set_aside(path: Path) -> Path:
    """Give a damaged file a name that is free, such as `ledger.json.damaged`, and return that."""
    names = (path.with_name(f"{path.name}.damaged{number or ''}") for number in itertools.count())
    return path.rename(next(itertools.filterfalse(os.path.lexists, names)))


def remove_drafts(folder: Path) -> None:
    """Delete what `replacing` left in a folder when it was killed. Nothing may be writing there meanwhile."""
    with suppress(OSError):
        for path in folder.glob(f".{'[0-9a-f]' * 8}.draft"):
            path.unlink()
