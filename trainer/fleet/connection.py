"""The devices that a broker knows, and the wire to them."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from queue import SimpleQueue
from urllib.parse import unquote

import msgspec

from edge_agent.mqtt.connection import TIMEOUT_SECONDS, Connection, Message
from edge_agent.mqtt.link import Link
from edge_agent.mqtt.settings import BrokerError, BrokerSettings
from edge_agent.protocol.commands import Response
from edge_agent.protocol.events import Event
from edge_agent.protocol.status import Status
from edge_agent.protocol.topics import AnyDevice, Topics
from edge_agent.results import Health

_EVERY_DEVICE = AnyDevice()
_QUIET_SECONDS = 0.3
"""MQTT does not say when the last retained message has come."""

ReplyQueue = SimpleQueue[Response | None]
"""A device's replies. None says that its connection or ours was broken, so that some may be lost."""


@dataclass(frozen=True)
class Device:
    """A device that the broker knows: its name, whether it is online, and the last `status` that it has sent."""

    name: str
    online: bool = False
    status: Status | None = None

    @property
    def health(self) -> set[Health]:
        """That of each of its cameras."""
        return {camera.health for camera in self.status.cameras.values()} if self.status else set()


class Fleet:
    """The devices on one broker, and the connection that commands go over. Get one from `Fleet.connect`.

    It stays up to date for as long as it is connected, and is safe on any thread.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self._lock = threading.Lock()
        self._devices: dict[str, Device] = {}
        self._reply_queues: dict[ReplyQueue, str] = {}
        self._verdicts: SimpleQueue[str | None] = SimpleQueue()
        self._retained_at = 0.0
        self._listen(_EVERY_DEVICE.availability, self._note_availability)
        self._listen(_EVERY_DEVICE.status, self._note_status)
        self._listen(_EVERY_DEVICE.replies, self._note_reply)
        link.on_connect(self._greet)

    @classmethod
    @contextmanager
    def connect(cls, broker: BrokerSettings | str) -> Iterator["Fleet"]:
        """A context that connects to a broker, given by its URL or its settings, or raises `BrokerError`."""
        fleet = cls(link := Link(BrokerSettings(broker) if isinstance(broker, str) else broker))
        with link.connected():
            fleet._await_retained()
            yield fleet

    @property
    def devices(self) -> list[Device]:
        """Every device that has retained messages on the broker, in order of name."""
        with self._lock:
            return [self._devices[name] for name in sorted(self._devices)]

    def device(self, name: str) -> Device:
        """The device of this name. One that the broker does not know is offline, and has no status."""
        return self._devices.get(name) or Device(name)

    @property
    def address(self) -> str:
        """The broker's, without any password."""
        return str(self._link.settings.address)

    @property
    def error(self) -> str | None:
        """Why the broker is out of reach, or None while it is connected."""
        return self._link.error

    @property
    def connected(self) -> bool:
        return self.error is None

    def on_event(self, handler: Callable[[Event], None]) -> None:
        """Call `handler` with every device's events from now on, repeats included. It must be quick."""
        topic = f"{_EVERY_DEVICE.base}/+/match"
        self._listen(topic, lambda _, payload: handler(msgspec.json.decode(payload, type=Event)))

    def reaches(self, name: str) -> bool:
        """Whether both we and the device are connected to the broker."""
        return self.connected and self.device(name).online

    def send(self, name: str, payload: bytes) -> bool:
        """Publish a request to a device. Returns whether there was a connection to the broker."""
        return self._link.publish(Topics(name).requests, payload)

    @contextmanager
    def reply_queue(self, name: str) -> Iterator[ReplyQueue]:
        """A context in which the device's responses are put into a queue."""
        replies = ReplyQueue()
        with self._lock:
            self._reply_queues[replies] = name
        try:
            yield replies
        finally:
            with self._lock:
                del self._reply_queues[replies]

    def _listen(self, topic: str, handler: Callable[[str, bytes], None]) -> None:
        def handle(message: Message) -> None:
            if message.retained:
                self._retained_at = time.monotonic()
            with self._lock, suppress(ValueError, RecursionError):  # anyone may have sent it
                handler(unquote(message.topic.split("/")[1]), message.payload)

        self._link.subscribe(topic, handle)

    def _note_availability(self, name: str, payload: bytes) -> None:
        if payload:
            self._devices[name] = replace(self.device(name), online=payload == b"online")
        else:  # its retained message has been cleared
            self._devices.pop(name, None)
        self._deliver(name, None)

    def _note_status(self, name: str, payload: bytes) -> None:
        status = msgspec.json.decode(payload, type=Status)
        self._devices[name] = replace(self.device(name), status=status)

    def _note_reply(self, name: str, payload: bytes) -> None:
        self._deliver(name, msgspec.msgpack.decode(payload, type=Response))

    def _deliver(self, name: str, reply: Response | None) -> None:
        for replies, owner in self._reply_queues.items():
            if owner == name:
                replies.put(reply)

    def _greet(self, connection: Connection) -> None:
        with self._lock:  # a broker that has restarted may have forgotten who was online
            for name in self._devices:
                self._note_availability(name, b"offline")
        # A broker answers in order, so its answer to this repeat comes after those to the link's own.
        connection.subscribe(_EVERY_DEVICE.replies, self._verdicts.put)

    def _await_retained(self) -> None:
        deadline = time.monotonic() + 2 * TIMEOUT_SECONDS
        while self._verdicts.empty() and time.monotonic() < deadline:
            time.sleep(0.01)
        if refusal := "no answer" if self._verdicts.empty() else self._verdicts.get():
            raise BrokerError(f"broker {self._link.settings.address}: cannot subscribe ({refusal})")
        self._retained_at = time.monotonic()
        while (left := self._retained_at + _QUIET_SECONDS - time.monotonic()) > 0:
            time.sleep(left)
