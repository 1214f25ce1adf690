"""Opening the outbox's database whatever has happened to it: saving what can be read, and counting what cannot."""

import json
import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from edge_agent.delivery.database import DamagedError, OutboxDatabase, Stored
from edge_agent.delivery.records import OutboxRecord, OutboxState
from edge_agent.protocol.events import Event

log = logging.getLogger(__name__)

_CHECKPOINT_BYTES = 64 << 10
_EVENT_START = re.compile(r'\{"label":(?:"(?:[^"\\]|\\.){0,1000}"|null),"score":[^,{}]{1,30},"cluster":')
_PAGE_BYTES = 4096
"""SQLite stores a longer event in pieces, which only it can join."""


class Checkpoint(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The outbox's state, with how many events await the broker and the `seq` of the first of them."""

    state: OutboxState
    waiting: int
    first_waiting: int


class CheckpointFile:
    """A second account of the outbox. It is overwritten in place, so it stays up to date on a full disk."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "outbox.checkpoint"
        self._written: Checkpoint | None = None

    def read(self) -> Checkpoint | None:
        with suppress(OSError, ValueError, RecursionError), self._path.open("rb") as file:
            return msgspec.json.decode(file.readline(), type=Checkpoint)
        return None

    def write(self, checkpoint: Checkpoint, *, sync: bool) -> None:
        """With `sync`, it also survives a power cut. A failure is passed over, since this is only a second account."""
        if checkpoint == self._written:
            return
        text = msgspec.json.encode(checkpoint) + b"\n"
        with suppress(OSError), os.fdopen(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(text if self._written else text.ljust(_CHECKPOINT_BYTES))
            file.flush()
            if sync:
                os.fsync(file.fileno())
            self._written = checkpoint


class Recovered(NamedTuple):
    """What the database holds, and the `salvaged` records, which come after those and are not in it."""

    stored: Stored
    salvaged: list[OutboxRecord]
    state: OutboxState | None
    """The latest that is known. Its `dropped` includes all that is lost."""


def open_database(database: OutboxDatabase, checkpoint: Checkpoint | None) -> Recovered:
    """Open the database. If it is damaged, or behind the checkpoint, look for its events wherever they may be."""
    # SQLite takes a log with a flaw to end there, and throws the rest away.
    payloads = list(_events_in(_log_of(database.path)))
    try:
        stored = database.open()
        if stored.state and stored.state.seq >= (checkpoint.state.seq if checkpoint else 0):
            return Recovered(stored, [], stored.state)
        if not (checkpoint and checkpoint.state.seq) and not stored.records:
            return Recovered(stored, [], None)
    except DamagedError as error:
        payloads += database.readable_payloads()
        discard_database(database, error)
        stored = database.open()
    if not stored.state:  # also after a start that got no further than this
        payloads += _events_in(database.path.with_suffix(".damaged"))
    return _reconcile(stored, filter(None, map(OutboxRecord.parse, payloads)), checkpoint)


def discard_database(database: OutboxDatabase, error: DamagedError) -> None:
    """Set a damaged database aside, so that the next use of it begins a new one."""
    log.error("%s is damaged (%s): it is set aside, and a new one is begun", database.path, error)
    database.close()
    database.path.replace(database.path.with_suffix(".damaged"))
    _log_of(database.path).unlink(missing_ok=True)


def _reconcile(stored: Stored, found: Iterable[OutboxRecord], checkpoint: Checkpoint | None) -> Recovered:
    """`seq` goes on rising when the epoch changes, so it orders the records and tells which were delivered."""
    first = checkpoint.first_waiting if checkpoint else 1
    newest = max([first - 1, *(record.seq for record in stored.records), stored.state.seq if stored.state else 0])
    by_seq = {record.seq: record for record in found if record.seq > newest}
    salvaged = [by_seq[seq] for seq in sorted(by_seq)]
    waiting = [record for record in stored.records if record.seq >= first] + salvaged
    if checkpoint:
        state = checkpoint.state
        lost = checkpoint.waiting - sum(record.seq <= state.seq for record in waiting)
    else:  # only the gaps tell
        state = OutboxState("", waiting[0].seq - 1 if waiting else 0)
        lost = waiting[-1].seq - state.seq - len(waiting) if waiting else 0
    later = [msgspec.json.decode(record.payload, type=Event) for record in waiting if record.seq > state.seq]
    seq = max([state.seq, *(record.seq for record in waiting)])
    log.warning("the outbox on disk was incomplete: %d events are saved, and %d are lost", len(waiting), max(lost, 0))
    return Recovered(stored, salvaged, replace(state.after(later), seq=seq, dropped=state.dropped + max(lost, 0)))


def _log_of(database: Path) -> Path:
    return database.with_name(f"{database.name}-wal")


def _events_in(path: Path) -> Iterator[bytes]:
    """The JSON of each event that lies whole in a file, whatever has become of the structure around it."""
    with suppress(OSError):
        text, decoder = path.read_bytes().decode("latin-1"), json.JSONDecoder()
        for match in _EVENT_START.finditer(text):
            page = text[match.start() : match.start() + _PAGE_BYTES]
            with suppress(ValueError, RecursionError):
                yield page[: decoder.raw_decode(page)[1]].encode("latin-1")
