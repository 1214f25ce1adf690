"""Carries the outbox's events to the broker, in order."""

import logging
import threading
import time
from functools import partial

from edge_agent.delivery.outbox import Outbox
from edge_agent.mqtt.connection import Connection
from edge_agent.mqtt.link import Link
from edge_agent.protocol.events import Event

log = logging.getLogger(__name__)

_WINDOW = 16
_RETRY_SECONDS = 5.0


class OutboxPublisher:
    """A broker can acknowledge an event and die before passing it on. So an event stays in the outbox until the broker
    has been up for `resend_seconds` after acknowledging it, and each new connection starts from the oldest there.
    """

    def __init__(self, outbox: Outbox, link: Link, resend_seconds: float) -> None:
        self.refusal: str | None = None
        """Why the broker turns events down, while it does."""
        self._outbox, self._link, self._resend_seconds = outbox, link, resend_seconds
        self._lock = threading.RLock()
        self._connection: Connection | None = None
        self._next = 0
        self._unanswered: set[int] = set()
        self._retry_at: float | None = None
        link.on_connect(self._start_over)

    def publish(self, events: list[Event]) -> None:
        """Store events, then send them."""
        with self._lock:
            self._outbox.add(events)
            self._send()

    def poll(self) -> None:
        """Call this now and then. It forgets what has safely arrived, and tries again what has failed."""
        with self._lock:
            self._outbox.settle(self._link.uptime, self._resend_seconds)
            if self._retry_at is not None and time.monotonic() >= self._retry_at:
                self._rewind(self._outbox.delivered)

    def close(self) -> None:
        """Close the link and the outbox. A broker that saw us off in good order needs nothing sent again."""
        parted = self._link.close()
        with self._lock:
            self._connection = None
            self._outbox.forget(before=self._outbox.delivered if parted else 0)
            self._outbox.close()

    def _start_over(self, connection: Connection) -> None:
        with self._lock:
            self._connection = connection
            self._rewind(0)

    def _rewind(self, position: int) -> None:
        self._next, self._unanswered, self._retry_at = position, set(), None
        self._send()

    def _send(self) -> None:
        self._next = max(self._next, self._outbox.first)
        while self._connection and len(self._unanswered) < _WINDOW and self._next < self._outbox.end:
            if self._retry_at is not None:
                return
            record = self._outbox[self._next]
            self._unanswered.add(self._next)
            self._connection.publish(record.topic, record.payload, partial(self._answered, self._next))
            self._next += 1

    def _answered(self, position: int, refusal: str | None) -> None:
        with self._lock:
            if refusal:
                if refusal != self.refusal:
                    log.warning("the broker refuses events (%s), so they stay here: check its rules", refusal)
                self.refusal, self._retry_at = refusal, time.monotonic() + _RETRY_SECONDS
                return
            self._unanswered.discard(position)
            delivered = min(self._unanswered, default=self._next)
            if delivered > self._outbox.delivered:
                self._outbox.acknowledge(delivered, self._link.uptime)
                self.refusal = None
            self._send()
