"""One connection to the broker, from its opening to its loss.

Each has a paho client of its own. One that is reused sends its own queue again, out of step with the outbox.
"""

import secrets
import socket
import ssl
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from edge_agent.mqtt.settings import PORTS, BrokerError, BrokerSettings

TIMEOUT_SECONDS = 5.0
_LONGEST_WAIT_SECONDS = 120.0

OnAnswer = Callable[[str | None], None]
"""Called with None when the broker has acknowledged a message, or with its reason for refusing it."""


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool


@dataclass
class _Heard:
    verdict: ReasonCode | None = None
    answers: list[tuple[int, ReasonCode]] = field(default_factory=list)
    messages: list[MQTTMessage] = field(default_factory=list)


class _ProtocolRefusedError(BrokerError):
    """The broker may accept another version of MQTT."""


class Connection:
    """Any thread may publish and subscribe. One thread calls `poll`, and then the callbacks that it returns."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._lock = threading.Lock()
        self._queue: deque[tuple[Message, OnAnswer]] = deque()
        self._awaited: dict[int, tuple[str | None, OnAnswer]] = {}
        self._allowed: set[str | None] = {None}
        self._owed_since = time.monotonic()
        # paho holds its locks while it calls back, so these only take note. They must not refer to `self`: the cycle
        # would keep each old client's sockets and certificates until the garbage collector came by.
        self._heard = heard = _Heard()
        client.on_connect = lambda _client, _data, _flags, reason, _properties: setattr(heard, "verdict", reason)
        client.on_publish = lambda _client, _data, mid, reason, _properties: heard.answers.append((mid, reason))
        client.on_subscribe = lambda _client, _data, mid, reasons, _properties: heard.answers.append((mid, reasons[0]))
        client.on_message = lambda _client, _data, message: heard.messages.append(message)
        client.on_socket_register_write = lambda *_: None  # leaves all writing to the polling thread

    @classmethod
    def open(cls, settings: BrokerSettings, client_id: str = "", will: Message | None = None) -> "Connection":
        """Connect with MQTT 5, in which a broker admits to refusing a message, or else with 3.1.1."""
        try:
            return cls(_client(settings, client_id, will, MQTTProtocolVersion.MQTTv5))._shake_hands(settings)
        except _ProtocolRefusedError:
            return cls(_client(settings, client_id, will, MQTTProtocolVersion.MQTTv311))._shake_hands(settings)

    def publish(self, topic: str, payload: bytes, on_answer: OnAnswer, *, retain: bool = False) -> None:
        """Send with QoS 1. If the connection is lost first, `on_answer` is never called."""
        with self._lock:
            self._queue.append((Message(topic, payload, retain), on_answer))
            self._send_queue()

    def subscribe(self, pattern: str, on_answer: OnAnswer) -> None:
        with self._lock:
            if (mid := self._client.subscribe(pattern, qos=1)[1]) is not None:
                self._awaited[mid] = None, on_answer

    @property
    def settled(self) -> bool:
        """Whether the broker has answered all that was sent."""
        return not self._awaited and not self._queue

    def poll(self, seconds: float) -> tuple[list[Callable[[], None]], list[Message]]:
        """Do the network's work. Returns the callbacks that are due and the messages, or raises if it is lost."""
        outcome = self._client.loop(seconds)
        answers, self._heard.answers = self._heard.answers, []
        messages, self._heard.messages = self._heard.messages, []
        if outcome != MQTTErrorCode.MQTT_ERR_SUCCESS and not answers and not messages:
            raise BrokerError("the connection was lost")
        if answers or not self._awaited:
            self._owed_since = time.monotonic()
        elif (
            time.monotonic() - self._owed_since > _LONGEST_WAIT_SECONDS
        ):  # it answers pings, or paho would have noticed
            raise BrokerError("it has stopped acknowledging messages")
        due: list[Callable[[], None]] = []
        with self._lock:
            for mid, reason in answers:
                topic, on_answer = self._awaited.pop(mid)
                due.append(partial(on_answer, str(reason).lower() if reason.is_failure else None))
                if not reason.is_failure:
                    self._allowed.add(topic)
            self._send_queue()
        return due, [Message(message.topic, bytes(message.payload), message.retain) for message in messages]

    def close(self, *, goodbye: bool) -> None:
        """Without a goodbye, the broker publishes the will."""
        if goodbye:
            self._client.disconnect()
            self._client.loop_write()
        if (stream := self._client.socket()) is not None:
            stream.close()

    def _send_queue(self) -> None:
        """The first message on each topic travels alone. Mosquitto 2.0.11 hangs up after refusing one, and with more
        on their way the refusal is lost, so that we would never learn which topic to leave out."""
        while self._queue:
            (topic, payload, retain), on_answer = self._queue[0]
            if self._awaited and not {topic, *(sent for sent, _ in self._awaited.values())} <= self._allowed:
                return
            self._queue.popleft()
            self._awaited[self._client.publish(topic, payload, qos=1, retain=retain).mid] = topic, on_answer

    def _shake_hands(self, settings: BrokerSettings) -> "Connection":
        address = settings.address
        try:
            self._client.connect(address.host, address.port or PORTS[address.scheme], settings.keepalive)
        except ssl.SSLCertVerificationError as error:
            raise BrokerError(f"its certificate is not trusted ({error.verify_message}): see --ca-file") from error
        except ConnectionRefusedError as error:
            raise BrokerError("nothing listens there: start it, and give mosquitto a `listener` line") from error
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise BrokerError(f"cannot connect ({cause}): check the address and the network") from error
        modern = self._client.protocol == MQTTProtocolVersion.MQTTv5  # which some older brokers meet with silence
        deadline = time.monotonic() + (1.5 if modern else TIMEOUT_SECONDS)
        outcome = MQTTErrorCode.MQTT_ERR_SUCCESS
        while self._heard.verdict is None and outcome == MQTTErrorCode.MQTT_ERR_SUCCESS and time.monotonic() < deadline:
            outcome = self._client.loop(0.5)
        if self._heard.verdict is not None and (stream := self._client.socket()) and not self._heard.verdict.is_failure:
            with socket.fromfd(stream.fileno(), socket.AF_INET, socket.SOCK_STREAM) as tcp:
                tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or an event can wait 40 ms for company
            return self
        self.close(goodbye=False)
        if self._heard.verdict is None:
            raise _ProtocolRefusedError(
                "it does not answer as a broker: check the port, TLS and the client certificate"
            )
        kind = _ProtocolRefusedError if self._heard.verdict == "Unsupported protocol version" else BrokerError
        raise kind(f"it refuses us ({str(self._heard.verdict).lower()}): check the user and the password")


def check_settings(settings: BrokerSettings) -> None:
    """Raise if the URL, the password file or a certificate is unusable, which no retry would mend."""
    _client(settings, "", None, MQTTProtocolVersion.MQTTv5)


def _client(settings: BrokerSettings, client_id: str, will: Message | None, protocol: MQTTProtocolVersion) -> Client:
    address = settings.address
    client = Client(
        CallbackAPIVersion.VERSION2,
        client_id or f"falcn-{secrets.token_hex(8)}",
        protocol=protocol,
        transport="websockets" if address.scheme.startswith("ws") else "tcp",
        reconnect_on_failure=False,
    )
    client.connect_timeout = TIMEOUT_SECONDS
    client.ws_set_options(path=address.target or "/mqtt")
    client.username_pw_set(*settings.credentials())
    if settings.encrypted:
        client.tls_set_context(_tls_context(settings))
    if will:
        client.will_set(will.topic, will.payload, qos=1, retain=will.retained)
    return client


def _tls_context(settings: BrokerSettings) -> ssl.SSLContext:
    files = settings.ca_file
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            files = " with ".join(filter(None, (settings.cert_file, settings.key_file)))
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")  # never prompts
    except ssl.SSLError as error:
        raise BrokerError(f"{files}: not a PEM certificate, or not with its own unencrypted key") from error
    except OSError as error:
        raise BrokerError(f"{files}: {error.strerror}") from error
    return context
