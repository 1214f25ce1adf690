"""Lets through only requests that are signed by a trusted key, for this device, and new, and signs the responses.

Newness needs neither a calendar nor a disk. The device hands out a random ticket for each session, which it forgets
when it lies unused and when it restarts, and in each session it takes only rising numbers.
"""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import msgspec
from msgspec.structs import replace

from edge_agent.protocol.commands import (
    MAX_MESSAGE_BYTES,
    PROTOCOL,
    Command,
    Envelope,
    Hello,
    RefusedError,
    Reply,
    Request,
    Response,
    digest,
    signed_request,
    signed_response,
)
from edge_agent.protocol.signing import distrust, is_signed_by
from edge_agent.updates.identity import DeviceIdentity
from edge_agent.updates.keyring import Keyring

if TYPE_CHECKING:
    from edge_agent.protocol.channel import Channel

TICKET_SECONDS = 120.0
_MOST_SESSIONS = 64

Execute: TypeAlias = Callable[[Command, bytes], Reply]
"""Carries out a command for the public key that signed it."""


@dataclass
class _Session:
    channel: "Channel"
    used_at: float
    number: int = 0


class CommandVerifier:
    """Stands between the wire and `execute`, which sees only genuine commands and never a secret of the session."""

    def __init__(
        self,
        device: str,
        keyring: Keyring,
        identity: DeviceIdentity,
        execute: Execute,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._device, self._keyring, self._identity = device, keyring, identity
        self._execute, self._clock = execute, clock
        self._sessions: dict[bytes, _Session] = {}

    def respond(self, payload: bytes) -> Response:
        """The response to a message on the request topic, whatever that holds."""
        try:
            request, key = self._verify(payload)
            response = self._continue_session(request, key) if request.ticket else self._open_session(request, key)
        except RefusedError as error:
            response = Response(refusal=str(error))
        response = replace(response, to=digest(payload))
        with suppress(OSError):
            if self._keyring.trusted:
                own = self._identity.load()
                response = replace(response, key=own.public)
                return replace(response, signature=own.sign(signed_response(response)))
        return response

    def _open_session(self, request: Request, key: bytes) -> Response:
        from edge_agent.protocol.channel import KeyExchange

        exchange, ticket = KeyExchange(), secrets.token_bytes(16)
        try:
            channel = exchange.channel(request.body, key + self._identity.load().public, opener=False)
        except ValueError:
            raise RefusedError("it does not understand the key exchange") from None
        except OSError as error:
            raise RefusedError(f"it cannot keep a key of its own in its state folder ({error.strerror})") from None
        if len(self._sessions) >= _MOST_SESSIONS:
            del self._sessions[min(self._sessions, key=lambda other: self._sessions[other].used_at)]
        self._sessions[ticket] = _Session(channel, self._clock())
        return Response(ticket=ticket, exchange=exchange.public, body=channel.encrypt(0, self._execute(Hello(), key)))

    def _continue_session(self, request: Request, key: bytes) -> Response:
        session = self._sessions.get(request.ticket)
        if not session or request.number <= session.number or self._clock() > session.used_at + TICKET_SECONDS:
            return Response(refusal="the command is replayed or out of date", stale=True)
        session.number = request.number
        try:
            command = session.channel.decrypt(request.number, request.body, Command)
        except (ValueError, RecursionError) as error:
            raise RefusedError(f"it does not understand the command ({error})") from None
        reply = self._execute(command, key)
        session.used_at = self._clock()  # a ticket does not age while its command runs
        return Response(body=session.channel.encrypt(request.number, reply))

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
            raise RefusedError(distrust(envelope.key))
        if not is_signed_by(envelope.key, envelope.signature, signed_request(envelope.request)):
            raise RefusedError("the signature is wrong")
        try:
            request = msgspec.msgpack.decode(envelope.request, type=Request)
        except (ValueError, RecursionError) as error:
            raise RefusedError(f"it does not understand the command ({error})") from None
        if request.device != self._device:
            raise RefusedError("the command is meant for another device")
        return request, envelope.key
