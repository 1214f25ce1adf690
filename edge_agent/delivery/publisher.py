"""Publishes the outbox's events to the broker: in order, at least once, and no faster than subscribers can take."""

import hashlib
import logging
import math
import threading
import time
from collections import Counter
from contextlib import suppress
from functools import partial

import msgspec

from edge_agent.delivery.outbox import Outbox
from edge_agent.delivery.records import OutboxRecord
from edge_agent.mqtt.connection import HUNG_UP, TOO_LARGE, Connection
from edge_agent.mqtt.link import Link
from edge_agent.protocol.events import Event, abridged
from edge_agent.protocol.topics import Topics
from edge_agent.rate_limit import RateLimiter

log = logging.getLogger(__name__)

_WINDOW = 16
_RETRY_SECONDS = 5.0
_TRIES = 3
"""An event that fails so often in a row, alone and as the largest yet, is taken to be over a limit that is unstated."""


class _Marker(msgspec.Struct, frozen=True):
    """The last event that the broker has acknowledged. The digest keeps others from marking one that is unsent."""

    epoch: str
    seq: int
    digest: str

    @classmethod
    def of(cls, record: OutboxRecord) -> "_Marker":
        return cls(record.epoch, record.seq, hashlib.sha256(record.payload).hexdigest()[:16])


class OutboxPublisher:
    """A broker can acknowledge an event and die before passing it on. So an event stays in the outbox until the broker
    has been up for `resend_seconds` after acknowledging it.

    A retained marker follows the events. Each new connection reads it back, and starts behind it: a broker that has
    lost events has lost their marker too. At most `rate` events go out in a second, after half as many.
    """

    def __init__(self, outbox: Outbox, link: Link, topics: Topics, resend_seconds: float, rate: float) -> None:
        self.refusal: str | None = None
        """Why the broker turns events down, while it does."""
        self._outbox, self._link, self._resend_seconds = outbox, link, resend_seconds
        self._pace = RateLimiter(math.ceil(rate / 2), 1 / rate)  # enough to last from one `poll` to the next
        self._lock = threading.RLock()
        self._connection: Connection | None = None
        self._next, self._ever_sent = 0, outbox.end
        self._unanswered: set[int] = set()
        self._retry_at: float | None = None
        self._marker_topic: str | None = topics.delivered
        self._unmarked: OutboxRecord | None = None
        self._largest_taken = 0
        """On this connection: the next may be to a broker with another limit."""
        self._failures: Counter[int] = Counter()
        """For each position, how often its record has failed in a row while it was the largest yet."""
        self._blamed = False
        """Whether this connection has counted such a failure."""
        link.on_connect(self._connected)

    def publish(self, events: list[Event]) -> None:
        """Store events, then send them."""
        with self._lock:
            self._outbox.add(events)
            self._send()

    def poll(self) -> None:
        """Call this a few times a second. It forgets what has safely arrived, and sends what had to wait."""
        with self._lock:
            self._outbox.settle(self._link.uptime, self._resend_seconds)
            if self._retry_at is not None and time.monotonic() >= self._retry_at:
                self._rewind(self._outbox.delivered)
            self._mark()
            self._send()

    def close(self) -> None:
        """Close the link and the outbox. A broker that saw us off in good order needs nothing sent again."""
        parted = self._link.close()
        with self._lock:
            safe = parted and self._connection is not None  # until its marker is read, it may have lost anything
            self._connection = None
            self._outbox.forget(before=self._outbox.delivered if safe else 0)
            self._outbox.close()

    def _connected(self, connection: Connection) -> None:
        with self._lock:
            if not self._blamed:  # connections break without this event too, so the network is the likelier cause
                del self._failures[self._outbox.delivered]
            self._connection, self._unmarked, self._unanswered = None, None, set()
            self._largest_taken, self._blamed = 0, False
            if self._marker_topic and self._outbox.first < self._ever_sent:
                connection.read_retained(self._marker_topic, partial(self._resume, connection))
            else:
                self._resume(connection, None)

    def _resume(self, connection: Connection, payload: bytes | None) -> None:
        with self._lock:
            outbox, start = self._outbox, 0
            with suppress(ValueError, RecursionError):
                marker = msgspec.json.decode(payload or b"", type=_Marker)
                same_seq = (at for at in range(outbox.first, outbox.end) if outbox[at].seq == marker.seq)
                start = next((at + 1 for at in same_seq if _Marker.of(outbox[at]) == marker), 0)
            if start > outbox.delivered:
                outbox.acknowledge(start, self._link.uptime)
            else:
                outbox.take_back(start)
            self._connection = connection
            self._rewind(start)

    def _rewind(self, position: int) -> None:
        self._next, self._unanswered, self._retry_at = position, set(), None
        self._send()

    def _send(self) -> None:
        self._next = max(self._next, self._outbox.first)
        while self._connection and self._retry_at is None and self._may_send():
            position, record = self._next, self._outbox[self._next]
            payload = abridged(record.payload) if self._failures[position] >= _TRIES else record.payload
            if self._is_untried(position):
                self._mark()  # so that earlier events are not repeated if this one costs the connection
            self._unanswered.add(position)
            self._next, self._ever_sent = position + 1, max(self._ever_sent, position + 1)
            self._connection.publish(record.topic, payload, partial(self._answered, position, record, len(payload)))

    def _may_send(self) -> bool:
        if self._next >= self._outbox.end or len(self._unanswered) >= _WINDOW:
            return False
        # An event that may be too large travels alone. If later ones overtook it, it would pass for a repeat.
        if self._unanswered and any(map(self._is_untried, (self._next, *self._unanswered))):
            return False
        return self._pace.allow()

    def _is_untried(self, position: int) -> bool:
        return position >= self._outbox.first and len(self._outbox[position].payload) > self._largest_taken

    def _answered(self, position: int, record: OutboxRecord, size: int, refusal: str | None) -> None:
        with self._lock:
            if refusal and not self._give_up(position, record, size, refusal):
                return
            self._largest_taken = max(self._largest_taken, 0 if refusal else size)
            self._unanswered.discard(position)
            delivered = min(self._unanswered, default=self._next)
            if delivered > self._outbox.delivered:
                self._outbox.acknowledge(delivered, self._link.uptime)
                self.refusal = None
            if delivered > self._outbox.first:
                self._unmarked = self._outbox[delivered - 1]
            self._send()
            if not self._unanswered:
                self._mark()

    def _give_up(self, position: int, record: OutboxRecord, size: int, refusal: str) -> bool:
        """Deal with a refusal. Only an event that is too large even when abridged is given up."""
        if refusal.startswith(TOO_LARGE) or "too large" in refusal:
            if self._failures[position] >= _TRIES:
                log.error("event %d is dropped: with %d bytes it is too large for the broker", record.seq, size)
                self._outbox.count_dropped()
                return True
            log.warning("event %d has %d bytes, too many for the broker: it is sent abridged", record.seq, size)
            self._failures[position] = _TRIES
            self._rewind(position)
            return False
        if refusal not in ("not authorized", "quota exceeded") and self._is_untried(position):
            self._count_failure(position, record)
        if refusal == HUNG_UP:
            return False
        if refusal != self.refusal:
            log.warning("the broker refuses events (%s), so they stay here: check its rules", refusal)
        self.refusal, self._retry_at = refusal, time.monotonic() + _RETRY_SECONDS
        return False

    def _count_failure(self, position: int, record: OutboxRecord) -> None:
        # If it fails abridged too, its size was not the cause, and it is tried whole again.
        self._failures[position], self._blamed = (self._failures[position] + 1) % (_TRIES + 1), True
        if self._failures[position] == _TRIES and not self.refusal:
            log.warning("event %d (%d bytes) may be too large: it is tried abridged", record.seq, len(record.payload))

    def _mark(self) -> None:
        if self._connection and self._marker_topic and self._unmarked:
            marker, self._unmarked = msgspec.json.encode(_Marker.of(self._unmarked)), None
            self._connection.publish(self._marker_topic, marker, self._marker_answered, retain=True)

    def _marker_answered(self, refusal: str | None) -> None:
        if refusal not in (None, HUNG_UP) and self._marker_topic:
            log.warning("the broker refuses %s (%s), so a reconnect repeats events", self._marker_topic, refusal)
            self._marker_topic = None
