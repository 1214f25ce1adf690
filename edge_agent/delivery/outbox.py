"""The events that have not safely arrived yet."""

import logging
import math
import secrets
import sqlite3
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge_agent.delivery.database import OutboxDatabase, OutboxRecord, OutboxState
from edge_agent.errors import FalcnError
from edge_agent.protocol.events import Event, timestamp
from edge_agent.protocol.topics import Topics

log = logging.getLogger(__name__)

_RETRY_SECONDS = 5.0


class Outbox:
    """A bounded queue that numbers its events. It works from memory and writes every change through to the disk, so it
    carries on when the disk is full or read-only, and the disk catches up later.

    Records have positions from `first` up to `end`. Those before `delivered` have been acknowledged. One thread at a
    time may change it.
    """

    def __init__(self, folder: Path, limit: int) -> None:
        self.first = self.delivered = self.end = 0
        self.limit = limit
        self.disk_error: str | None = None
        """Why events are only in memory, while they are."""
        self._records: dict[int, OutboxRecord] = {}
        self._state = OutboxState(_new_epoch())
        self._database = OutboxDatabase(folder / "outbox.sqlite")
        self._opened = False
        self._saved_epoch: str | None = None
        self._unsaved: dict[int, OutboxRecord] = {}
        self._removed: list[OutboxRecord] = []
        self._uptime = 0
        self._receipts: dict[int, int] = {}
        """`delivered` as it was at each second of the broker's uptime. Those of earlier runs are negative."""
        self._retry_at = 0.0
        self._overflowing = False
        self._open()

    def __getitem__(self, position: int) -> OutboxRecord:
        return self._records[position]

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
        return self._state.dropped

    def add(self, events: list[Event]) -> None:
        """Number the events and store them. Those that do not fit push out the oldest."""
        state, records = _number(self._state, events)
        lost = max(0, self.depth + len(records) - self.limit)
        if self._save(replace(state, dropped=state.dropped + lost), records):
            self._append(records)
        else:
            if state.epoch == self._saved_epoch:
                # A restart would use these numbers again, and subscribers would take its events for repeats.
                state, records = _number(replace(self._state, epoch=_new_epoch()), events)
            self._unsaved |= enumerate(records, self.end)
            self._append(records)
        self._state = replace(state, dropped=state.dropped + lost)
        self._remove(before=self.end - self.limit)
        if lost and not self._overflowing:
            log.warning("the outbox is full (%d events): dropping the oldest", self.limit)
        self._overflowing = lost > 0

    def acknowledge(self, before: int, uptime: float) -> None:
        """Note that the broker has the records before a position. The disk hears of it with the next write."""
        self._uptime = math.ceil(uptime)
        self.delivered = self._receipts[self._uptime] = before

    def settle(self, uptime: float, seconds: float) -> None:
        """Forget the records that the broker acknowledged so many seconds of its uptime ago."""
        self._uptime = math.ceil(uptime)
        old = [second for second in self._receipts if second + seconds <= uptime]
        self.forget(before=max([self._receipts.pop(second) for second in old], default=0))

    def forget(self, before: int) -> None:
        """Remove the records before a position, and bring the disk up to date if it is behind."""
        self._remove(before)
        if not self._opened and time.monotonic() >= self._retry_at:
            try:
                self._open()
            except FalcnError as error:
                self._note_failure(error)
        elif self._removed or self.disk_error:
            self._save(self._state, [])

    def close(self) -> None:
        self._retry_at = 0.0
        self.forget(before=0)
        self._database.close()

    def _open(self) -> None:
        try:
            stored, records = self._database.open()
        except (OSError, sqlite3.Error) as error:
            self._note_failure(error)
            return
        self._opened = True
        unfinished = list(stored.unfinished.values()) if stored else []
        if stored and self.end == 0:
            self._state, self._saved_epoch = stored, stored.epoch
            self._receipts = {-age: len(records) - behind for age, behind in stored.receipts}
            self.delivered = max([0, *self._receipts.values()])
        self._append(records)
        self.add([replace(event, type="end", time=timestamp()) for event in unfinished])

    def _append(self, records: list[OutboxRecord]) -> None:
        self._records |= enumerate(records, self.end)
        self.end += len(records)

    def _remove(self, before: int) -> None:
        for position in range(self.first, before):
            record = self._records.pop(position)
            if self._unsaved.pop(position, None) is None:
                self._removed.append(record)
        self.first = max(self.first, before)
        self.delivered = max(self.delivered, before)

    def _save(self, state: OutboxState, records: list[OutboxRecord]) -> bool:
        if not self._opened or time.monotonic() < self._retry_at:
            return False
        end = self.end + len(records)
        receipts = [(self._uptime - second, end - position) for second, position in self._receipts.items()]
        try:
            self._database.write(replace(state, receipts=receipts), [*self._unsaved.values(), *records], self._removed)
        except (OSError, sqlite3.Error, FalcnError) as error:
            self._note_failure(error)
            return False
        if self.disk_error:
            log.info("%s can be written again", self._database.path)
        self._unsaved, self._removed, self._saved_epoch, self.disk_error = {}, [], state.epoch, None
        return True

    def _note_failure(self, error: Exception) -> None:
        cause = getattr(error, "strerror", None) or str(error)
        if not self.disk_error:
            log.warning("cannot write %s (%s): keeping events in memory meanwhile", self._database.path, cause)
        self.disk_error, self._retry_at = cause, time.monotonic() + _RETRY_SECONDS


def _new_epoch() -> str:
    return secrets.token_hex(6)


def _number(state: OutboxState, events: list[Event]) -> tuple[OutboxState, list[OutboxRecord]]:
    """The state after these events, and their records."""
    unfinished, records = dict(state.unfinished), []
    for seq, event in enumerate(events, state.seq + 1):
        payload = msgspec.json.encode(replace(event, epoch=state.epoch, seq=seq))
        records.append(OutboxRecord(state.epoch, seq, Topics(event.device).camera(event.camera, "match"), payload))
        if event.type == "end":
            unfinished.pop(event.id, None)
        else:
            unfinished[event.id] = event
    return replace(state, seq=state.seq + len(events), unfinished=unfinished), records
