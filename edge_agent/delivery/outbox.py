"""The events that have not safely arrived yet."""

import logging
import math
import secrets
import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from edge_agent.delivery.database import DamagedError, OutboxDatabase
from edge_agent.delivery.records import OutboxRecord, OutboxState
from edge_agent.delivery.recovery import Checkpoint, CheckpointFile, discard_database, open_database
from edge_agent.errors import FalcnError
from edge_agent.protocol.events import Event, timestamp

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
        self._checkpoint = CheckpointFile(folder)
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
        """How many events it has ever lost: to its limit, to damage, or with a process that could not write them."""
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
        self._write_checkpoint()

    def count_dropped(self) -> None:
        """Count an event that cannot be sent as lost."""
        self._state = replace(self._state, dropped=self._state.dropped + 1)
        self._save(self._state, [])

    def acknowledge(self, before: int, uptime: float) -> None:
        """Note that the broker has the records before a position. The disk hears of it with the next write."""
        self._uptime = math.ceil(uptime)
        self.delivered = self._receipts[self._uptime] = before

    def take_back(self, since: int) -> None:
        """Note that the broker has lost the records from a position on, though it may have acknowledged them."""
        self.delivered = max(self.first, min(self.delivered, since))
        self._receipts = {second: min(before, self.delivered) for second, before in self._receipts.items()}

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
        self._write_checkpoint()

    def close(self) -> None:
        self._retry_at = 0.0
        self.forget(before=0)
        self._database.close()

    def _open(self) -> None:
        try:
            (saved, records), salvaged, state = open_database(self._database, self._checkpoint.read())
        except (OSError, DamagedError) as error:
            self._note_failure(error)
            return
        self._opened = True
        if state and self.end == 0:
            # After a loss, numbers may have been used that no file remembers.
            self._state = replace(state, epoch=state.epoch if state is saved else _new_epoch(), receipts=[])
            self._saved_epoch = saved.epoch if saved else None
            self._receipts = {-age: len(records) - behind for age, behind in saved.receipts} if saved else {}
            self.delivered = min(max([0, *self._receipts.values()]), len(records))
        self._append(records)
        self._unsaved |= enumerate(salvaged, self.end)
        self._append(salvaged)
        self.add([replace(event, type="end", time=timestamp()) for event in state.unfinished.values()] if state else [])

    def _write_checkpoint(self) -> None:
        if self._opened:
            first = self._records[self.delivered].seq if self.depth else self._state.seq + 1
            self._checkpoint.write(Checkpoint(self._state, self.depth, first), sync=bool(self._unsaved))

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
        except DamagedError as error:
            with suppress(OSError):
                discard_database(self._database, error)
                self._unsaved, self._removed = dict(self._records), []
            self._note_failure(error)
            return False
        except (OSError, FalcnError) as error:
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
    numbered = (replace(event, epoch=state.epoch, seq=seq) for seq, event in enumerate(events, state.seq + 1))
    return state.after(events), list(map(OutboxRecord.of, numbered))
