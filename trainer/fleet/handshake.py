"""The workstation's end of one session, from commands to payloads and from responses to replies. It does no I/O."""

import msgspec

from edge_agent.errors import FalcnError
from edge_agent.protocol.channel import Channel, KeyExchange
from edge_agent.protocol.commands import (
    PROTOCOL,
    Command,
    Envelope,
    Reply,
    Request,
    Response,
    digest,
    signed_request,
    signed_response,
)
from edge_agent.protocol.signing import device_fingerprint, is_signed_by
from trainer.fleet.keys import Key


class UnverifiedError(FalcnError):
    """A response is not known to be the device's. The message says what to tell the user if no better one comes."""


class Handshake:
    """Send `hello`, and `read` its response. After that, `request` makes the payload of each command.

    Responses must be signed by the device key with the fingerprint `device_key`. If that is None, the first decides.
    """

    def __init__(self, device: str, key: Key, device_key: str | None) -> None:
        self.device_key = device_key
        self._device, self._key, self._exchange = device, key, KeyExchange()
        self._channel: Channel | None = None
        self._ticket = b""
        self._numbers: dict[bytes, int] = {}
        self.hello = self._signed(self._exchange.public)

    def request(self, command: Command) -> bytes:
        """The payload that carries the command, encrypted and signed."""
        assert self._channel
        return self._signed(self._channel.encrypt(len(self._numbers), command))

    def read(self, response: Response) -> Reply | None:
        """The reply in a response to one of our payloads, or None if that is the device's own refusal to let it in."""
        signer = device_fingerprint(response.key)
        if not is_signed_by(response.key, response.signature, signed_response(response)):
            raise UnverifiedError(_unsigned(response))
        if self.device_key not in (None, signer):
            raise UnverifiedError(
                f"it answers with the key {signer}, but {self.device_key} is pinned. If its state folder is new, check "
                "its key with `falcn-agent doctor` on the device, and give that to `falcn pin`"
            )
        if response.refusal:
            return None
        try:
            channel = self._channel or self._exchange.channel(
                response.exchange, self._key.public + response.key, opener=True
            )
            reply: Reply = channel.decrypt(self._numbers[response.to], response.body, Reply)
        except (ValueError, RecursionError) as error:
            raise UnverifiedError(f"its reply cannot be read ({error})") from None
        self._channel, self._ticket, self.device_key = channel, self._ticket or response.ticket, signer
        return reply

    def _signed(self, body: bytes) -> bytes:
        number = len(self._numbers)
        request = msgspec.msgpack.encode(Request(self._device, self._ticket, number, body))
        signature = self._key.sign(signed_request(request))
        payload = msgspec.msgpack.encode(Envelope(PROTOCOL, self._key.public, request, signature))
        self._numbers[digest(payload)] = number
        return payload


def _unsigned(response: Response) -> str:
    """A device that trusts no key has none of its own, and neither has one of an older release."""
    if response.refusal and response.refusal.startswith("it speaks protocol 1,"):
        return "it runs falcn 0.1.0, which cannot encrypt: upgrade its agent, which keeps its state"
    return response.refusal or "its reply is not signed"
