"""The outbox's copy on disk: one SQLite file, which a power cut leaves as it was at the last whole write."""

import errno
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from edge_agent.delivery.records import OutboxRecord, OutboxState
from edge_agent.errors import FalcnError
from edge_agent.reserve import Reserve

_VERSION = 1
_SETTINGS = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA wal_autocheckpoint = 40; -- a short log soon reuses its own space, so it needs none from a full disk
"""
_TABLES = {
    "CREATE TABLE letters (epoch TEXT, seq INTEGER, topic TEXT, payload BLOB, UNIQUE (epoch, seq))",
    "CREATE TABLE ledger (json BLOB)",
}
"""These, and not the version number, say whose file it is. So a later format must change them."""
_ROWS_AT_ONCE = 50
"""A larger transaction would need a longer log, for which a full disk has no room."""


class DamagedError(Exception):
    """The file will never work as it is."""


class Stored(NamedTuple):
    """The state, unless none was ever written, and the records, oldest first."""

    state: OutboxState | None
    records: list[OutboxRecord]


class OutboxDatabase:
    """Trouble that may pass is raised as `OSError`, and a file that is not ours to use as `FalcnError`."""

    def __init__(self, path: Path) -> None:
        self.path, self._reserve = path, Reserve(path.parent)
        self._connection: sqlite3.Connection | None = None
        self._was_full = False

    def open(self) -> Stored:
        """Take the file for this process alone, and read it. Any flaw in it raises `DamagedError`."""
        return self._reserve.spend_on(self._read)

    def write(self, state: OutboxState, added: Sequence[OutboxRecord], removed: Sequence[OutboxRecord]) -> None:
        """Return when the disk has all of this. The state is stored together with the last of the `added` records."""
        *earlier, last_removed = _batches(removed)
        for batch in earlier:
            self._reserve.spend_on(partial(self._commit, None, (), batch))
        *earlier, last_added = _batches(added)
        for batch in earlier:
            self._check_room()
            self._reserve.spend_on(partial(self._commit, None, batch, ()))
        if last_added:
            self._check_room()
        self._reserve.spend_on(partial(self._commit, state, last_added, last_removed))

    def readable_payloads(self) -> Iterator[bytes]:
        """What SQLite can still read of a damaged file, from either end."""
        for order in ("ASC", "DESC"):
            with suppress(DamagedError, OSError, FalcnError), self._connected() as connection:
                yield from (
                    payload for (payload,) in connection.execute(f"SELECT payload FROM letters ORDER BY rowid {order}")
                )
        self.close()

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _commit(
        self, state: OutboxState | None, added: Sequence[OutboxRecord], removed: Sequence[OutboxRecord]
    ) -> None:
        with self._connected() as connection, connection:
            if self._was_full:  # by itself, SQLite would give up folding the log in, and let it take all the room
                connection.execute("PRAGMA wal_checkpoint")
                self._was_full = False
            connection.executemany("DELETE FROM letters WHERE epoch = ? AND seq = ?", (old[:2] for old in removed))
            connection.executemany("INSERT OR IGNORE INTO letters VALUES (?, ?, ?, ?)", added)
            if state:
                connection.execute("REPLACE INTO ledger (rowid, json) VALUES (1, ?)", (msgspec.json.encode(state),))

    def _check_room(self) -> None:
        """Deleting events takes room too, so adding them must not use up the last of it."""
        with self._connected() as connection:
            if self._reserve.low and connection.execute("PRAGMA freelist_count").fetchone()[0] < _ROWS_AT_ONCE:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def _read(self) -> Stored:
        with self._connected() as connection:
            if connection.execute("PRAGMA integrity_check").fetchone() != ("ok",):
                raise ValueError("its check fails")
            row = connection.execute("SELECT json FROM ledger").fetchone()
            state = msgspec.json.decode(row[0], type=OutboxState) if row else None
            records = [OutboxRecord(*row) for row in connection.execute("SELECT * FROM letters ORDER BY rowid")]
            if any(OutboxRecord.parse(record.payload) != record for record in records):
                raise ValueError("an event in it is garbled")
            return Stored(state, records)

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        """Gives the connection, and sorts whatever goes wrong with it into the three kinds of error."""
        try:
            yield self._connection or self._connect()
        except (sqlite3.Error, ValueError, TypeError) as error:
            self.close()  # a file that was opened read-only would stay so
            cause = str(error)
            if "is locked" in cause:
                raise FalcnError(f"another agent is using {self.path.parent}: give each its own --state") from error
            if "disk is full" in cause:
                self._was_full = True
                raise OSError(errno.ENOSPC, cause) from error
            # A flipped bit in the header can make SQLite take a file for read-only.
            unwritable = "readonly" in cause and not (
                os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)
            )
            if unwritable or "disk I/O error" in cause or "unable to open" in cause:
                raise OSError(errno.EIO, cause) from error
            raise DamagedError(cause) from error

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._connection = connection = sqlite3.connect(self.path, timeout=1, check_same_thread=False)
        connection.executescript(_SETTINGS)
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        tables = {sql for (sql,) in connection.execute("SELECT sql FROM sqlite_master WHERE type = 'table'")}
        if version > _VERSION and tables != _TABLES:
            self.close()
            raise FalcnError(f"{self.path} is from a newer release of falcn: upgrade, or choose another --state")
        if version != _VERSION:
            creation = "" if tables else "".join(f"{table};" for table in sorted(_TABLES))
            connection.executescript(f"BEGIN; {creation} PRAGMA user_version = {_VERSION}; COMMIT;")
        return connection


def _batches(records: Sequence[OutboxRecord]) -> list[Sequence[OutboxRecord]]:
    """At least one, which may be empty."""
    return [records[start : start + _ROWS_AT_ONCE] for start in range(0, max(len(records), 1), _ROWS_AT_ONCE)]
