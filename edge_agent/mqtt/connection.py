"""One connection to the broker, from its opening to its loss.

Each has a paho client of its own. One that is reused sends its own queue again, out of step with the outbox.
"""

import math
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from edge_agent.mqtt.client import connect_client, new_client
from edge_agent.mqtt.settings import BrokerError, BrokerSettings

TIMEOUT_SECONDS = 5.0
MAX_INCOMING_BYTES = 64 << 20
"""An MQTT 5 broker is told to drop larger messages, since paho would take in all of 256 MiB."""
_PROMPT_SECONDS = 1.5
"""In this time a broker that is not slow answers a CONNECT, or sends a topic's retained message."""
_LONGEST_WAIT_SECONDS = 120.0
_HEADER_BYTES = 10
"""The most that a message with QoS 1 needs beside its topic and payload."""
_MQTT_5, _MQTT_3 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311
_NO_BROKER = "it does not answer as a broker: check the port, TLS and the client certificate"
_TOO_PLAIN = "falcn needs retained messages and QoS 1, and this broker has one of them turned off"
TOO_LARGE = "it takes messages of up to"
"""How the reason begins when a message is over the limit that the broker has stated."""
HUNG_UP = "it hangs up, perhaps at the message's size"
"""The reason for the message that was next to be answered when the connection ended. Only a run of these tells much."""

OnAnswer = Callable[[str | None], None]
"""Called with None when the broker has acknowledged a message, or with its reason for refusing it."""


class Message(NamedTuple):
    """A message to or from the broker."""

    topic: str
    payload: bytes
    retained: bool


@dataclass
class _Heard:
    verdict: ReasonCode | None = None
    terms: Properties | None = None
    """The limits that an MQTT 5 broker states. paho keeps to none of them, and a broker hangs up on a breach."""
    answers: list[tuple[int, ReasonCode]] = field(default_factory=list)
    messages: list[MQTTMessage] = field(default_factory=list)

    def greeting(
        self, _client: object, _data: object, _flags: object, verdict: ReasonCode, terms: Properties | None
    ) -> None:
        self.verdict, self.terms = verdict, terms


class _RetainedRead(NamedTuple):
    deadline: float
    on_payload: Callable[[bytes | None], None]


class Connection:
    """Any thread may publish and subscribe. One thread calls `poll`, and then the callbacks that it returns."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._lock = threading.Lock()
        self._queue: deque[tuple[Message, OnAnswer]] = deque()
        self._awaited: dict[int, tuple[str | None, OnAnswer]] = {}
        self._allowed: set[str | None] = {None}
        self._unsendable: list[Callable[[], None]] = []
        self._reads: dict[str, _RetainedRead] = {}
        self._owed_since = time.monotonic()
        # paho holds its locks while it calls back, so these only take note. They must not refer to `self`: the cycle
        # would keep each old client's sockets and certificates until the garbage collector came by.
        self._heard = heard = _Heard()
        client.on_connect = heard.greeting
        client.on_publish = lambda _client, _data, mid, reason, _properties: heard.answers.append((mid, reason))
        client.on_subscribe = lambda _client, _data, mid, reasons, _properties: heard.answers.append((mid, reasons[0]))
        client.on_message = lambda _client, _data, message: heard.messages.append(message)
        client.on_socket_register_write = lambda *_: None  # leaves all writing to the polling thread

    @classmethod
    def open(cls, settings: BrokerSettings, client_id: str = "", will: Message | None = None) -> "Connection":
        """Connect with MQTT 5, in which a broker admits to refusing a message, or else with 3.1.1.

        Some older brokers meet MQTT 5 with silence or hang up. So does one that is slow or restarting, which is why
        that counts as a refusal only if it lasts while the same broker answers 3.1.1.
        """
        with ExitStack() as attempts:

            def attempt(protocol: MQTTProtocolVersion, name: str, last_will: Message | None) -> "Connection":
                connection = cls._dial(settings, protocol, name, last_will)
                attempts.callback(lambda: None if connection is chosen else connection.close(goodbye=True))
                return connection

            chosen, best = None, attempt(_MQTT_5, client_id, will)
            if not best._await_verdict(_PROMPT_SECONDS):
                started = time.monotonic()
                speaks_older = attempt(_MQTT_3, "", None)._await_verdict(TIMEOUT_SECONDS)
                patience = _PROMPT_SECONDS + 3 * (time.monotonic() - started) if speaks_older else 0
                if speaks_older and best._client.socket() is None:
                    best = attempt(_MQTT_5, client_id, will)
                if not best._await_verdict(patience) and not speaks_older:
                    raise BrokerError(_NO_BROKER)
            if best._heard.verdict is None or str(best._heard.verdict).lower() == "unsupported protocol version":
                best.close(goodbye=False)
                best = attempt(_MQTT_3, client_id, will)
                best._await_verdict(TIMEOUT_SECONDS)
            if refusal := _refusal(best._heard):
                raise refusal
            chosen = best
        return chosen

    @classmethod
    def _dial(
        cls, settings: BrokerSettings, protocol: MQTTProtocolVersion, client_id: str, will: Message | None
    ) -> "Connection":
        client = new_client(settings, client_id, protocol)
        client.connect_timeout = TIMEOUT_SECONDS
        if will:
            client.will_set(will.topic, will.payload, qos=1, retain=will.retained)
        connection = cls(client)
        connect_client(client, settings, _our_terms() if protocol == _MQTT_5 else None)
        if stream := client.socket():
            with socket.fromfd(stream.fileno(), socket.AF_INET, socket.SOCK_STREAM) as tcp:
                tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or an event can wait 40 ms for company
        return connection

    def publish(self, topic: str, payload: bytes, on_answer: OnAnswer, *, retain: bool = False) -> None:
        """Send with QoS 1. If the connection is lost first, `on_answer` is not called, except by `blame_loss`."""
        largest = getattr(self._heard.terms, "MaximumPacketSize", math.inf)
        with self._lock:
            if _HEADER_BYTES + len(topic.encode()) + len(payload) > largest:
                self._unsendable.append(partial(on_answer, f"{TOO_LARGE} {largest:,} bytes"))
                return
            self._queue.append((Message(topic, payload, retain), on_answer))
            self._send_queue()

    def subscribe(self, pattern: str, on_answer: OnAnswer) -> None:
        with self._lock:
            if (mid := self._client.subscribe(pattern, qos=1)[1]) is not None:
                self._awaited[mid] = None, on_answer

    def read_retained(self, topic: str, on_payload: Callable[[bytes | None], None]) -> None:
        """Call `on_payload` once, with the topic's retained message or, if the broker gives none, with None."""

        def subscribed(_refusal: str | None) -> None:  # MQTT does not say that a topic has none
            if topic in self._reads:
                self._reads[topic] = _RetainedRead(time.monotonic() + _PROMPT_SECONDS, on_payload)

        self._reads[topic] = _RetainedRead(math.inf, on_payload)
        self.subscribe(topic, subscribed)

    @property
    def settled(self) -> bool:
        """Whether the broker has answered all that was sent."""
        return not (self._awaited or self._queue or self._unsendable)

    def poll(self, seconds: float) -> tuple[list[Callable[[], None]], list[Message]]:
        """Do the network's work. Returns the callbacks that are due and the messages, or raises if it is lost."""
        outcome = self._client.loop(seconds)
        answers, self._heard.answers = self._heard.answers, []
        messages, self._heard.messages = self._heard.messages, []
        if outcome != MQTTErrorCode.MQTT_ERR_SUCCESS and not answers and not messages:
            raise BrokerError("the connection was lost")
        if answers or not self._awaited:
            self._owed_since = time.monotonic()
        elif time.monotonic() - self._owed_since > _LONGEST_WAIT_SECONDS:  # paho notices only unanswered pings
            raise BrokerError("it has stopped acknowledging messages")
        with self._lock:
            due, self._unsendable = self._unsendable, []
            for mid, reason in answers:
                topic, on_answer = self._awaited.pop(mid)
                due.append(partial(on_answer, str(reason).lower() if reason.is_failure else None))
                if not reason.is_failure:
                    self._allowed.add(topic)
            due += self._finish_reads(messages)
            self._send_queue()
        return due, [Message(message.topic, bytes(message.payload), message.retain) for message in messages]

    def blame_loss(self) -> None:
        """Refuse the message whose answer was due next, if any. Some brokers hang up in place of refusing one."""
        with self._lock:
            topic, on_answer = next(iter(self._awaited.values()), (None, None))
        if topic and on_answer:
            on_answer(HUNG_UP)

    def close(self, *, goodbye: bool) -> None:
        """Without a goodbye, the broker publishes the will."""
        if goodbye and self._heard.verdict is not None:
            self._client.disconnect()
            self._client.loop_write()
        if (stream := self._client.socket()) is not None:
            stream.close()

    def _send_queue(self) -> None:
        """The first message on each topic travels alone. Mosquitto 2.0.11 hangs up after refusing one, and with more
        on their way the refusal is lost, so that we would never learn which topic to leave out."""
        while self._queue and len(self._awaited) < getattr(self._heard.terms, "ReceiveMaximum", math.inf):
            (topic, payload, retain), on_answer = self._queue[0]
            if self._awaited and not {topic, *(sent for sent, _ in self._awaited.values())} <= self._allowed:
                return
            self._queue.popleft()
            self._awaited[self._client.publish(topic, payload, qos=1, retain=retain).mid] = topic, on_answer

    def _await_verdict(self, seconds: float) -> bool:
        """Whether the broker has answered the CONNECT, or does so within this time."""
        deadline = time.monotonic() + seconds
        while self._heard.verdict is None and self._client.socket() is not None:
            if self._client.loop(0.1) != MQTTErrorCode.MQTT_ERR_SUCCESS or time.monotonic() >= deadline:
                break
        return self._heard.verdict is not None

    def _finish_reads(self, messages: list[MQTTMessage]) -> Iterator[Callable[[], None]]:
        payloads = {message.topic: bytes(message.payload) for message in messages if message.retain}
        for topic, read in list(self._reads.items()):
            if topic in payloads or time.monotonic() >= read.deadline:
                del self._reads[topic]
                self._client.unsubscribe(topic)
                yield partial(read.on_payload, payloads.get(topic))


def check_settings(settings: BrokerSettings) -> None:
    """Raise if the URL, the password file or a certificate is unusable, which no retry would mend."""
    new_client(settings, "", _MQTT_5)


def _our_terms() -> Properties:
    terms = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    terms.MaximumPacketSize = MAX_INCOMING_BYTES
    terms.ReceiveMaximum = 1000  # mosquitto 2.0.11 counts each that it drops as under way for good, and stops at 20
    return terms


def _refusal(heard: _Heard) -> BrokerError | None:
    if heard.verdict is None:
        return BrokerError(_NO_BROKER)
    reason = str(heard.verdict).lower()
    lacking = not (getattr(heard.terms, "RetainAvailable", 1) and getattr(heard.terms, "MaximumQoS", 1))
    if lacking or reason in ("retain not supported", "qos not supported"):
        return BrokerError(_TOO_PLAIN)
    if not heard.verdict.is_failure:
        return None
    return BrokerError(f"it refuses us ({reason}): check the user and the password")
