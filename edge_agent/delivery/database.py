"""The outbox's copy on disk: one SQLite file, which a power cut leaves as it was at the last whole write."""

import logging
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from edge_agent.errors import FalcnError
from edge_agent.protocol.events import Event

log = logging.getLogger(__name__)

_VERSION = 1
_SETTINGS = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA wal_autocheckpoint = 40; -- a short log soon reuses its own space, so it needs none from a full disk
"""
_TABLES = f"""
    BEGIN;
    CREATE TABLE letters (epoch TEXT, seq INTEGER, topic TEXT, payload BLOB, UNIQUE (epoch, seq));
    CREATE TABLE ledger (json BLOB);
    PRAGMA user_version = {_VERSION};
    COMMIT;
"""


class OutboxRecord(NamedTuple):
    """An event, ready to send."""

    epoch: str
    seq: int
    topic: str
    payload: bytes


class OutboxState(msgspec.Struct, frozen=True):
    """What must be known after a restart, besides the records."""

    epoch: str
    seq: int = 0
    dropped: int = 0
    unfinished: dict[str, Event] = {}
    """The latest event of each appearance that has not ended, by its id."""
    receipts: list[tuple[int, int]] = []
    """Each says that the broker has been up for so many seconds since it acknowledged all but so many records."""


class OutboxDatabase:
    """Trouble with the disk is raised as `OSError` or `sqlite3.Error`, and may pass. A `FalcnError` will not."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._database: sqlite3.Connection | None = None

    def open(self) -> tuple[OutboxState | None, list[OutboxRecord]]:
        """Take the file for this process alone, and read it."""
        try:
            return self._open()
        except sqlite3.OperationalError as error:
            self.close()
            if "locked" in str(error):
                raise FalcnError(f"another agent is using {self.path.parent}: give each its own --state") from error
            raise
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            self.close()
            log.error("%s is damaged (%s): it is set aside, and a new one is begun", self.path, error)
            self.path.replace(self.path.with_suffix(".damaged"))
            return self._open()

    def write(self, ledger: OutboxState, added: Iterable[OutboxRecord], removed: Iterable[OutboxRecord]) -> None:
        """Record all of this or nothing, and return when the disk has it."""
        try:
            with self._database or self._connect() as database:
                database.executemany("DELETE FROM letters WHERE epoch = ? AND seq = ?", (old[:2] for old in removed))
                database.executemany("INSERT OR IGNORE INTO letters VALUES (?, ?, ?, ?)", added)
                database.execute("REPLACE INTO ledger (rowid, json) VALUES (1, ?)", (msgspec.json.encode(ledger),))
        except sqlite3.Error:
            self.close()  # a file that was opened read-only would stay so
            raise

    def close(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._database = database = sqlite3.connect(self.path, timeout=1, check_same_thread=False)
        database.executescript(_SETTINGS)
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > _VERSION:
            self.close()
            raise FalcnError(f"{self.path} is from a newer release of falcn: upgrade, or choose another --state")
        if version == 0:
            database.executescript(_TABLES)
        return database

    def _open(self) -> tuple[OutboxState | None, list[OutboxRecord]]:
        database = self._connect()
        if database.execute("PRAGMA integrity_check").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("its check fails")
        row = database.execute("SELECT json FROM ledger").fetchone()
        records = [OutboxRecord(*row) for row in database.execute("SELECT * FROM letters ORDER BY rowid")]
        return msgspec.json.decode(row[0], type=OutboxState) if row else None, records
