"""Signed requests to one device, and its replies."""

import secrets
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from queue import Empty

from edge_agent.errors import FalcnError
from edge_agent.protocol.commands import Command, Hello, RefusedError, Reply, Request, digest
from trainer.fleet.connection import Fleet, ReplyQueue
from trainer.fleet.keys import Key

HELLO_SECONDS, REPLY_SECONDS = 15.0, 60.0
_IN_FLIGHT = 4
"""Enough to fill a link with some delay, and few enough for a slow one to keep up with its pings."""


class SessionLostError(FalcnError):
    """The conversation broke off. A new one may get further."""


class DeviceSession:
    """A refusal is raised as `RefusedError`. `latest` is the last reply, which says what the device runs."""

    def __init__(self, fleet: Fleet, replies: ReplyQueue, device: str, key: Key, cancelled: threading.Event) -> None:
        self.device, self.key = device, key
        self.latest: Reply | None = None
        self.bytes_sent = 0
        self._fleet, self._replies, self._cancelled = fleet, replies, cancelled
        self._ticket, self._number = b"", 0

    def begin(self, seconds: float = HELLO_SECONDS) -> Reply:
        """Start afresh, with a new ticket."""
        while not self._replies.empty():
            self._replies.get()
        reply = self._await({self._send(b"", secrets.randbits(62), Hello())}, seconds)
        self._ticket, self._number = reply.ticket, 0
        return reply

    def ask(self, command: Command, seconds: float = REPLY_SECONDS) -> Reply:
        return self._await({self._send_next(command)}, seconds)

    def ask_all(self, commands: Iterable[Command]) -> Iterator[Reply]:
        """Several travel at once."""
        unanswered: set[bytes] = set()
        for command in commands:
            unanswered.add(self._send_next(command))
            if len(unanswered) >= _IN_FLIGHT:
                yield self._await(unanswered, REPLY_SECONDS)
        while unanswered:
            yield self._await(unanswered, REPLY_SECONDS)

    def _send_next(self, command: Command) -> bytes:
        self._number += 1
        return self._send(self._ticket, self._number, command)

    def _send(self, ticket: bytes, number: int, command: Command) -> bytes:
        payload = self.key.sign(Request(self.device, ticket, number, command))
        if self._cancelled.is_set() or not self._fleet.send(self.device, payload):
            raise SessionLostError("the connection to the broker was lost")
        self.bytes_sent += len(payload)
        return digest(payload)

    def _await(self, unanswered: set[bytes], seconds: float) -> Reply:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not self._cancelled.is_set():
            with suppress(Empty):
                if (reply := self._replies.get(timeout=0.25)) is None:
                    raise SessionLostError("its connection keeps breaking")
                if reply.to in unanswered:
                    unanswered.remove(reply.to)
                    self.latest = reply
                    if reply.refusal:
                        raise (SessionLostError if reply.stale else RefusedError)(reply.refusal)
                    return reply
        raise SessionLostError("it does not answer: check the broker's access rules for command/ and reply/")
