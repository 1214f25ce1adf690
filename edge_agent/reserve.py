"""A little disk space that the agent holds back, so that it can still keep its records when the disk is full."""

import errno
import os
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_BYTES, _SLICE = 4 << 20, 16 << 10
_LOW_BYTES = 1 << 20
_lock = threading.RLock()


class Reserve:
    """A file of ballast in the state folder. Safe on any thread."""

    def __init__(self, state: Path) -> None:
        self._path = state / ".falcn-reserve"

    def refill(self) -> None:
        """Take whatever is missing of the reserve, as far as the disk has it."""
        with _lock, suppress(OSError), self._path.open("ab", buffering=0) as file:
            while (missing := _BYTES - file.tell()) > 0:
                file.write(os.urandom(min(missing, _SLICE)))  # which no file system compresses

    @property
    def low(self) -> bool:
        """Whether what is left, here and on the disk, must be saved for small records such as that of a rollback."""
        return self._size() + shutil.disk_usage(self._path.parent).free < _LOW_BYTES

    def spend_on(self, write: Callable[[], T]) -> T:
        """Call `write`. For as long as it fails on a full disk, give up more of the reserve and call it again."""
        step, spent = _SLICE, False
        with _lock:
            try:
                while True:
                    try:
                        return write()
                    except OSError as error:
                        if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not (size := self._size()):
                            raise
                    os.truncate(self._path, max(size - step, 0))
                    step, spent = 2 * step, True
            finally:
                if spent:  # before whatever filled the disk takes the rest
                    self.refill()

    def _size(self) -> int:
        return self._path.stat().st_size if self._path.is_file() else 0
