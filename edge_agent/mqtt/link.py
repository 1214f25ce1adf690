"""A link to the broker that reconnects for ever, and restores subscriptions and retained messages each time."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from paho.mqtt.client import topic_matches_sub

from edge_agent.errors import FalcnError
from edge_agent.mqtt.connection import HUNG_UP, TIMEOUT_SECONDS, Connection, Message, check_settings
from edge_agent.mqtt.settings import BrokerError, BrokerSettings

log = logging.getLogger(__name__)

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.2, 5.0
_LONGEST_REFUSAL_SECONDS = 3600.0


class Link:
    """Every method is safe on any thread and returns at once. Callbacks run on the link's thread: keep them short.

    With an `availability` topic, it keeps `online` or `offline` there, the latter also as its will.
    """

    def __init__(self, settings: BrokerSettings, client_id: str = "", availability: str | None = None) -> None:
        check_settings(settings)
        self.settings = settings
        self.error: str | None = "not connected yet"
        """Why there is no connection, or None while there is one."""
        self.uptime = 0.0
        """Seconds for which the broker has been connected and has proved it by answering."""
        self._client_id = client_id
        self._will = Message(availability, b"offline", retained=True) if availability else None
        self._lock = threading.RLock()
        self._connection: Connection | None = None
        self._handlers: list[tuple[str, Callable[[Message], None]]] = []
        self._listeners: list[Callable[[Connection], None]] = []
        self._retained: dict[str, Message] = {}
        self._waiting: dict[str, Message] = {}
        self._in_flight: set[str] = set()
        self._refused: dict[str, tuple[float, float]] = {}
        """For each topic whose last message the broker has refused: when, and how long to leave it alone."""
        self._awaited = False
        self._first_error: str | None = self.error
        self._tried, self._closing, self._parted = threading.Event(), threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, name="mqtt", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self, seconds: float = 2.0) -> bool:
        """Say goodbye. Returns whether the broker was there to the end and answered all that was sent."""
        self._closing.set()
        if self._will:
            self.retain(self._will.topic, self._will.payload)
        if self._thread.is_alive():
            self._thread.join(seconds)
        return self._parted.is_set()

    def subscribe(self, pattern: str, handler: Callable[[Message], None]) -> None:
        """Call `handler` with each message that fits the pattern, on this connection and every later one."""
        with self._lock:
            self._handlers.append((pattern, handler))
            if self._connection:
                self._subscribe(self._connection, pattern)

    def on_connect(self, listener: Callable[[Connection], None]) -> None:
        """Call `listener` with each connection that opens from now on."""
        self._listeners.append(listener)

    def publish(self, topic: str, payload: bytes) -> bool:
        """Send one message if there is a connection now. Returns whether there was."""
        with self._lock:
            if self._connection:
                self._connection.publish(topic, payload, partial(self._note_refusal, topic))
            return self._connection is not None

    def retain(self, topic: str, payload: bytes) -> None:
        """Keep this as the topic's retained message, also on a broker that has forgotten it."""
        with self._lock:
            self._retained[topic] = self._waiting[topic] = Message(topic, payload, retained=True)
            self._send_waiting()

    def offer(self, topic: str, payload: bytes) -> None:
        """Send this when the topic's previous message has arrived, unless a newer one is offered first."""
        with self._lock:
            self._waiting[topic] = Message(topic, payload, retained=False)
            self._send_waiting()

    def _subscribe(self, connection: Connection, pattern: str) -> None:
        # Under a name of its own, since being allowed to read a topic must not end the pause in writing it.
        connection.subscribe(pattern, partial(self._note_refusal, f"a subscription to {pattern}"))

    def _send_waiting(self) -> None:
        for topic in [topic for topic in self._waiting if topic not in self._in_flight]:
            if self._connection and time.monotonic() >= sum(self._refused.get(topic, ())):
                message = self._waiting.pop(topic)
                self._in_flight.add(topic)
                self._connection.publish(topic, message.payload, partial(self._arrived, topic), retain=message.retained)

    def _arrived(self, topic: str, refusal: str | None) -> None:
        self._note_refusal(topic, refusal)
        with self._lock:
            self._in_flight.discard(topic)
            if refusal and topic in self._retained:
                self._waiting[topic] = self._retained[topic]
            self._send_waiting()

    def _note_refusal(self, topic: str, refusal: str | None) -> None:
        if not refusal:
            self._refused.pop(topic, None)
            return
        _, earlier = self._refused.get(topic, (0.0, 0.0))
        # A lost connection may be the network's fault, so its pauses start short, and the first few pass in silence.
        shortest = _FIRST_PAUSE_SECONDS if refusal == HUNG_UP else _LONGEST_PAUSE_SECONDS
        pause = min(4 * max(earlier, shortest), _LONGEST_REFUSAL_SECONDS)
        if earlier <= _LONGEST_PAUSE_SECONDS < pause:
            log.warning("broker %s refuses %s (%s): check its rules", self.settings.address, topic, refusal)
        self._refused[topic] = time.monotonic(), pause

    def _keep_connected(self) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while True:
            uptime = self.uptime
            try:
                self._serve(Connection.open(self.settings, self._client_id, self._will))
            except (FalcnError, OSError) as error:
                self._report(str(error))
            except Exception:  # whatever a broker sends, the device must come back
                log.exception("broker %s: unexpected failure", self.settings.address)
                self._report("the connection failed")
            pause = _FIRST_PAUSE_SECONDS if self.uptime > uptime + 1 else min(1.5 * pause, _LONGEST_PAUSE_SECONDS)
            if self._closing.wait(pause * random.uniform(0.5, 1)):  # so that a fleet does not return all at once
                return

    def _serve(self, connection: Connection) -> None:
        try:
            self._restore(connection)
            heard_at = time.monotonic()
            while not (self._closing.is_set() and self._may_part(connection)):
                answers, messages = connection.poll(0.5)
                if answers:
                    now = time.monotonic()
                    self.uptime, heard_at = self.uptime + now - heard_at, now
                for answer in answers:
                    answer()
                for message in messages:
                    self._dispatch(message)
                with self._lock:
                    self._send_waiting()  # a topic's pause may be over
            self._parted.set()
        finally:
            with self._lock:
                self._connection = None
            connection.close(goodbye=self._parted.is_set())
            connection.blame_loss()

    def _may_part(self, connection: Connection) -> bool:
        with self._lock:
            return connection.settled and (not self._will or self._retained[self._will.topic] == self._will)

    def _restore(self, connection: Connection) -> None:
        with self._lock:
            self._connection = connection
            for pattern in dict(self._handlers):
                self._subscribe(connection, pattern)
            self._in_flight.clear()
            self._waiting |= self._retained
            if self._will and not self._closing.is_set():
                self.retain(self._will.topic, b"online")
            self._send_waiting()
        for listener in self._listeners:
            listener(connection)
        self._report(None)

    def _dispatch(self, message: Message) -> None:
        for pattern, handler in self._handlers:
            if topic_matches_sub(pattern, message.topic):
                try:
                    handler(message)
                except Exception:
                    log.exception("cannot handle a message on %s", message.topic)

    def _report(self, error: str | None) -> None:
        awaited = self._awaited and not self._tried.is_set()  # `connected` raises this one
        if error is None:
            log.info("broker %s: connected", self.settings.address)
        elif error != self.error and not awaited and not self._closing.is_set():
            log.warning("broker %s: %s; trying again", self.settings.address, error)
        self.error = error
        if not self._tried.is_set():
            self._first_error = error
            self._tried.set()

    @contextmanager
    def connected(self) -> Iterator["Link"]:
        """Start and close the link around a command, which fails at once if the first attempt does.

        >>> with Link(broker_from_arguments(args)).connected() as link:
        ...     link.subscribe("falcn/+/status", print)
        """
        self._awaited = True
        self.start()
        try:
            self._tried.wait(6 * TIMEOUT_SECONDS)
            if self._first_error:  # not `error`: a connection that has been lost since then mends itself
                raise BrokerError(f"broker {self.settings.address}: {self._first_error}")
            yield self
        finally:
            self.close()
