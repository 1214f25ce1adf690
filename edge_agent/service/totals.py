"""The crossings of a camera's lines, kept on disk so that they survive a restart."""

import logging
import time
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

import msgspec

from edge_agent.results import Totals
from edge_agent.storage import replacing

log = logging.getLogger(__name__)

_SAVE_SECONDS = 5.0
"""A busy line must not wear out the SD card. A kill loses at most the crossings of this long."""


class StoredTotals:
    """One camera's totals by line. Those of a line that is no longer configured are kept, in case it comes back."""

    def __init__(self, state: Path, camera: str) -> None:
        self._path = state / f"totals-{quote(camera, safe='')[:200]}.json"
        self._saved, self._saved_at = b"{}", -_SAVE_SECONDS
        self.lines: dict[str, Totals] = {}
        try:
            self._saved = self._path.read_bytes()
            self.lines = msgspec.json.decode(self._saved, type=dict[str, Totals])
        except FileNotFoundError:
            pass
        except (OSError, ValueError) as error:
            log.warning("%s cannot be read (%s), so the lines count from 0", self._path, error)

    def of(self, lines: Iterable[str]) -> dict[str, Totals]:
        """Give these lines' totals, to be added to in place."""
        return {name: self.lines.setdefault(name, {}) for name in lines}

    def save(self, *, now: bool = False) -> None:
        """Write them if they have changed, and if that was not just done or is wanted `now`."""
        if not (self.lines and (now or time.monotonic() >= self._saved_at + _SAVE_SECONDS)):
            return
        if (text := msgspec.json.encode(self.lines)) != self._saved:
            self._saved_at = time.monotonic()
            try:
                with replacing(self._path) as draft:
                    draft.write_bytes(text)
                self._saved = text
            except OSError as error:
                log.warning("the lines' totals cannot be saved in %s (%s)", self._path, error.strerror)
