"""Replacing a file so that a crash or a power cut leaves the old one or the new one, whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Gives the path of a draft to write. If the block ends without an error, the draft takes `target`'s place.

    As with writing in place, a link stays a link, a private file stays private, and an error names `target`.
    """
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
        if error.filename == str(draft):
            error.filename = str(target)
        raise
    finally:
        draft.unlink(missing_ok=True)


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
