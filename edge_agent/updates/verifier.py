"""Lets through only requests that are signed by a trusted key, for this device, and new.

Newness needs neither a calendar nor a disk. The device hands out random tickets, which it forgets when they lie unused
and when it restarts, and on each ticket it takes only rising numbers.
"""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

from edge_agent.protocol.commands import (
    MAX_MESSAGE_BYTES,
    PROTOCOL,
    Command,
    Envelope,
    Hello,
    RefusedError,
    Request,
    StaleError,
    signed_bytes,
)
from edge_agent.protocol.signing import fingerprint, is_signed_by
from edge_agent.updates.keyring import Keyring

TICKET_SECONDS = 120.0
_MOST_TICKETS = 64


@dataclass
class _Ticket:
    used_at: float
    number: int = 0


class CommandVerifier:
    def __init__(self, device: str, keyring: Keyring, clock: Callable[[], float] = time.monotonic) -> None:
        self._device, self._keyring, self._clock = device, keyring, clock
        self._tickets: dict[bytes, _Ticket] = {}

    def issue_ticket(self) -> bytes:
        if len(self._tickets) >= _MOST_TICKETS:
            del self._tickets[min(self._tickets, key=lambda name: self._tickets[name].used_at)]
        name = secrets.token_bytes(16)
        self._tickets[name] = _Ticket(self._clock())
        return name

    @contextmanager
    def admit(self, payload: bytes) -> Iterator[tuple[Command, bytes]]:
        """Gives the command and the key that signed it. Its ticket does not age while the block runs."""
        request, key = self._verify(payload)
        if request.device != self._device:
            raise RefusedError("the command is meant for another device")
        if isinstance(request.command, Hello):
            yield request.command, key
            return
        ticket = self._tickets.get(request.ticket)
        if not ticket or request.number <= ticket.number or self._clock() > ticket.used_at + TICKET_SECONDS:
            raise StaleError("the command is replayed or out of date")
        ticket.number = request.number
        try:
            yield request.command, key
        finally:
            ticket.used_at = self._clock()

    def _verify(self, payload: bytes) -> tuple[Request, bytes]:
        if len(payload) > MAX_MESSAGE_BYTES:
            raise RefusedError(f"the message is over {MAX_MESSAGE_BYTES >> 10} KiB")
        if not (trusted := self._keyring.trusted):
            raise RefusedError("it trusts no key: start its agent with --trust NAME.pub")
        try:
            envelope = msgspec.msgpack.decode(payload, type=Envelope)
        except (ValueError, RecursionError):
            raise RefusedError("the message is not signed, or is cut short") from None
        if envelope.protocol != PROTOCOL:
            raise RefusedError(f"it speaks protocol {PROTOCOL}, not {envelope.protocol}: use one release of falcn")
        if envelope.key not in trusted:
            raise RefusedError(f"it does not trust key {fingerprint(envelope.key)}")
        if not is_signed_by(envelope.key, envelope.signature, signed_bytes(envelope.request)):
            raise RefusedError("the signature is wrong")
        try:
            return msgspec.msgpack.decode(envelope.request, type=Request), envelope.key
        except (ValueError, RecursionError) as error:
            raise RefusedError(f"it does not understand the command ({error})") from None
