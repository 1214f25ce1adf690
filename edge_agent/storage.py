"""Reading what users have saved as text, and replacing a file so that no crash or power cut can tear it."""

import errno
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
    """`blank` gives the type and the version, and stands in for a file that does not exist."""
    try:
        record = msgspec.json.decode(path.read_bytes(), type=type(blank))
    except (FileNotFoundError, NotADirectoryError):
        return blank
    except (OSError, ValueError) as error:
        raise FalcnError(f"{path} cannot be read ({error})") from error
    if record.version != blank.version:
        raise FalcnError(f"{path} was written by another release of falcn")
    return record


def write_record(path: Path, record: _Record) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.encode(record))
