"""The events that have not safely arrived yet."""

import logging
import math
import secrets
import sqlite3
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge_agent.delivery.journal import Journal, Ledger, Letter
from edge_agent.errors import FalcnError
from edge_agent.events.messages import Event, timestamp
from edge_agent.mqtt.topics import Topics

log = logging.getLogger(__name__)

_RETRY_SECONDS = 5.0


class Outbox:
    """A bounded queue that numbers its events. It works from memory and writes every change through to the disk, so it
    carries on when the disk is full or read-only, and the disk catches up later.

    Letters have positions from `first` up to `end`. Those before `delivered` have been acknowledged. One thread at a
    time may change it.
    """

    def __init__(self, folder: Path, limit: int) -> None:
        self.first = self.delivered = self.end = 0
        self.limit = limit
        self.disk_error: str | None = None
        """Why events are only in memory, while they are."""
        self._letters: dict[int, Letter] = {}
        self._ledger = Ledger(_new_epoch())
        self._journal = Journal(folder / "outbox.sqlite")
        self._opened = False
        self._saved_epoch: str | None = None
        self._unsaved: dict[int, Letter] = {}
        self._removed: list[Letter] = []
        self._uptime = 0
        self._receipts: dict[int, int] = {}
        """`delivered` as it was at each second of the broker's uptime. Those of earlier runs are negative."""
        self._retry_at = 0.0
        self._overflowing = False
        self._open()

    def __getitem__(self, position: int) -> Letter:
        return self._letters[position]

    @property
    def depth(self) -> int:
        """How many events await the broker's acknowledgement."""
        return self.end - self.delivered

    @property
    def crowded(self) -> bool:
        """Whether a source that can wait should."""
        return self.depth > self.limit // 2

    @property
    def dropped(self) -> int:
        """How many events a full outbox has ever had to drop."""
        return self._ledger.dropped

    def add(self, events: list[Event]) -> None:
        """Number the events and store them. Those that do not fit push out the oldest."""
        ledger, letters = _number(self._ledger, events)
        lost = max(0, self.depth + len(letters) - self.limit)
        if self._save(replace(ledger, dropped=ledger.dropped + lost), letters):
            self._append(letters)
        else:
            if ledger.epoch == self._saved_epoch:
                # A restart would use these numbers again, and subscribers would take its events for repeats.
                ledger, letters = _number(replace(self._ledger, epoch=_new_epoch()), events)
            self._unsaved |= enumerate(letters, self.end)
            self._append(letters)
        self._ledger = replace(ledger, dropped=ledger.dropped + lost)
        self._remove(before=self.end - self.limit)
        if lost and not self._overflowing:
            log.warning("the outbox is full (%d events): dropping the oldest", self.limit)
        self._overflowing = lost > 0

    def acknowledge(self, before: int, uptime: float) -> None:
        """Note that the broker has the letters before a position. The disk hears of it with the next write."""
        self._uptime = math.ceil(uptime)
        self.delivered = self._receipts[self._uptime] = before

    def settle(self, uptime: float, seconds: float) -> None:
        """Forget the letters that the broker acknowledged so many seconds of its uptime ago."""
        self._uptime = math.ceil(uptime)
        old = [second for second in self._receipts if second + seconds <= uptime]
        self.forget(before=max([self._receipts.pop(second) for second in old], default=0))

    def forget(self, before: int) -> None:
        """Remove the letters before a position, and bring the disk up to date if it is behind."""
        self._remove(before)
        if not self._opened and time.monotonic() >= self._retry_at:
            try:
                self._open()
            except FalcnError as error:
                self._note_failure(error)
        elif self._removed or self.disk_error:
            self._save(self._ledger, [])

    def close(self) -> None:
        self._retry_at = 0.0
        self.forget(before=0)
        self._journal.close()

    def _open(self) -> None:
        try:
            stored, letters = self._journal.open()
        except (OSError, sqlite3.Error) as error:
            self._note_failure(error)
            return
        self._opened = True
        unfinished = list(stored.unfinished.values()) if stored else []
        if stored and self.end == 0:
            self._ledger, self._saved_epoch = stored, stored.epoch
            self._receipts = {-age: len(letters) - behind for age, behind in stored.receipts}
            self.delivered = max([0, *self._receipts.values()])
        self._append(letters)
        self.add([replace(event, type="end", time=timestamp()) for event in unfinished])

    def _append(self, letters: list[Letter]) -> None:
        self._letters |= enumerate(letters, self.end)
        self.end += len(letters)

    def _remove(self, before: int) -> None:
        for position in range(self.first, before):
            letter = self._letters.pop(position)
            if self._unsaved.pop(position, None) is None:
                self._removed.append(letter)
        self.first = max(self.first, before)
        self.delivered = max(self.delivered, before)

    def _save(self, ledger: Ledger, letters: list[Letter]) -> bool:
        if not self._opened or time.monotonic() < self._retry_at:
            return False
        end = self.end + len(letters)
        receipts = [(self._uptime - second, end - position) for second, position in self._receipts.items()]
        try:
            self._journal.write(replace(ledger, receipts=receipts), [*self._unsaved.values(), *letters], self._removed)
        except (OSError, sqlite3.Error, FalcnError) as error:
            self._note_failure(error)
            return False
        if self.disk_error:
            log.info("%s can be written again", self._journal.path)
        self._unsaved, self._removed, self._saved_epoch, self.disk_error = {}, [], ledger.epoch, None
        return True

    def _note_failure(self, error: Exception) -> None:
        cause = getattr(error, "strerror", None) or str(error)
        if not self.disk_error:
            log.warning("cannot write %s (%s): keeping events in memory meanwhile", self._journal.path, cause)
        self.disk_error, self._retry_at = cause, time.monotonic() + _RETRY_SECONDS


def _new_epoch() -> str:
    return secrets.token_hex(6)


def _number(ledger: Ledger, events: list[Event]) -> tuple[Ledger, list[Letter]]:
    """The ledger after these events, and their letters."""
    unfinished, letters = dict(ledger.unfinished), []
    for seq, event in enumerate(events, ledger.seq + 1):
        payload = msgspec.json.encode(replace(event, epoch=ledger.epoch, seq=seq))
        letters.append(Letter(ledger.epoch, seq, Topics(event.device).camera(event.camera, "match"), payload))
        if event.type == "end":
            unfinished.pop(event.id, None)
        else:
            unfinished[event.id] = event
    return replace(ledger, seq=ledger.seq + len(events), unfinished=unfinished), letters
