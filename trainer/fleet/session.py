"""Encrypted commands to one device over the broker, and its replies."""

import threading
import time
from collections.abc import Iterable, Iterator
from queue import Empty

from edge_agent.errors import FalcnError
from edge_agent.protocol.commands import Command, RefusedError, Reply, digest
from edge_agent.protocol.signing import device_fingerprint, distrust
from trainer.fleet.connection import Fleet, ReplyQueue
from trainer.fleet.handshake import Handshake, UnverifiedError
from trainer.fleet.keys import Key
from trainer.fleet.pinning import pin, pinned

HELLO_SECONDS, REPLY_SECONDS = 15.0, 60.0
_GENUINE_SECONDS = 3.0
"""How long a genuine reply to a hello may still take, once one has come that is not known to be the device's."""
_IN_FLIGHT = 4
"""Enough to fill a link with some delay, and few enough for a slow one to keep up with its pings."""


class SessionLostError(FalcnError):
    """The session broke off. A new one may get further."""


class DistrustError(RefusedError):
    """The device key with the fingerprint `signer` has signed that the session's key is not trusted."""

    def __init__(self, refusal: str, signer: str) -> None:
        super().__init__(refusal)
        self.signer = signer


class DeviceSession:
    """Sends commands and gives their replies. Raises `RefusedError`, or `UnverifiedError` if no answer is the device's.

    `latest` is the last reply, which says what the device runs. `new_key` is the device's, if this was first contact.
    """

    def __init__(self, fleet: Fleet, replies: ReplyQueue, device: str, key: Key, cancelled: threading.Event) -> None:
        self.device, self.key = device, key
        self.latest: Reply | None = None
        self.new_key: str | None = None
        self.bytes_sent = 0
        self._fleet, self._replies, self._cancelled = fleet, replies, cancelled
        self._handshake: Handshake

    def begin(self, seconds: float = HELLO_SECONDS) -> Reply:
        """Start afresh, with new keys. The reply says what the device runs."""
        while not self._replies.empty():
            self._replies.get()
        try:
            known = pinned(self.key, self.device)
        except FalcnError as error:
            raise RefusedError(f"{error}: pin its key again with `falcn pin`") from error
        self._handshake = Handshake(self.device, self.key, known)
        reply = self._await({self._send(self._handshake.hello)}, seconds, opening=True)
        if not known and (learnt := self._handshake.device_key):
            try:
                pin(self.key, self.device, learnt)
            except OSError as error:
                raise RefusedError(f"its key cannot be pinned in {error.filename}: {error.strerror}") from error
            self.new_key = learnt
        return reply

    def ask(self, command: Command, seconds: float = REPLY_SECONDS) -> Reply:
        """Send one command, and wait for its reply."""
        return self._await({self._send(self._handshake.request(command))}, seconds)

    def ask_all(self, commands: Iterable[Command]) -> Iterator[Reply]:
        """Send commands, several at a time, and give their replies."""
        unanswered: set[bytes] = set()
        for command in commands:
            unanswered.add(self._send(self._handshake.request(command)))
            if len(unanswered) >= _IN_FLIGHT:
                yield self._await(unanswered, REPLY_SECONDS)
        while unanswered:
            yield self._await(unanswered, REPLY_SECONDS)

    def _send(self, payload: bytes) -> bytes:
        if self._cancelled.is_set() or not self._fleet.send(self.device, payload):
            raise SessionLostError("the connection to the broker was lost")
        self.bytes_sent += len(payload)
        return digest(payload)

    def _await(self, unanswered: set[bytes], seconds: float, *, opening: bool = False) -> Reply:
        deadline, doubt = time.monotonic() + seconds, None
        while time.monotonic() < deadline and not self._cancelled.is_set():
            try:
                if (response := self._replies.get(timeout=0.25)) is None:
                    raise SessionLostError("its connection keeps breaking")
                if response.to not in unanswered:
                    continue
                reply = self._handshake.read(response)
            except Empty:
                continue
            except UnverifiedError as error:
                if opening:
                    deadline, doubt = min(deadline, time.monotonic() + _GENUINE_SECONDS), error
                continue
            unanswered.remove(response.to)
            self.latest = reply or self.latest
            if response.refusal == distrust(self.key.public):
                raise DistrustError(response.refusal, device_fingerprint(response.key))
            if not reply or reply.refusal:
                raise (SessionLostError if response.stale else RefusedError)((reply or response).refusal)
            return reply
        if doubt:
            raise doubt
        raise SessionLostError("it does not answer: check the broker's access rules for command/ and reply/")
