"""The studio's line to the fleet: the broker, the signing key, and the latest events."""

import socket
import sysconfig
import threading
from collections import deque
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import ClassVar
from urllib.parse import quote

import platformdirs
from msgspec import Struct
from msgspec.structs import replace

from edge_agent.errors import FalcnError
from edge_agent.mqtt.settings import BrokerSettings
from edge_agent.protocol.events import Event
from edge_agent.storage import read_record, write_record
from edge_agent.text import as_text
from trainer.fleet import Device, Fleet, Key, generate_key, read_key

_KEPT_EVENTS = 50


class _OtherBroker(BrokerSettings, frozen=True):
    """A broker that the command line did not name, so that the environment's password is not meant for it."""

    reads_environment: ClassVar[bool] = False


class _Remembered(Struct, frozen=True):
    """Never a password."""

    version: int = 1
    url: str = ""
    username: str | None = None

    @classmethod
    def of(cls, broker: BrokerSettings) -> "_Remembered":
        path = broker.address.target.partition("?")[0]  # of a WebSocket
        return cls(url=f"{broker.address}{path}", username=broker.credentials()[0])


class Signer(Struct, frozen=True):
    """The signing key's file, its fingerprint, and its public half as PEM."""

    path: str
    fingerprint: str
    public: str


class FleetState(Struct, frozen=True):
    """`broker` is the one in use or else the one to suggest. `trial` says that it runs inside the studio.

    `host` is this computer's name, and `agent` the path of its `falcn-agent`.
    """

    broker: str
    username: str | None
    joined: bool
    trial: bool
    error: str | None
    host: str
    agent: str
    key: Signer | None
    devices: list[Device]
    events: list[Event]


class Devices:
    """The key and the broker's address are kept with the user and not with the gallery, which gets passed around."""

    def __init__(self, broker: BrokerSettings, key: Path | None) -> None:
        home = platformdirs.user_config_path("falcn")
        self._memory, self._key_path = home / "studio.json", key or home / "fleet-key"
        self._key = read_key(key) if key else None
        self._given = broker
        self._suggested = _Remembered.of(broker) if broker.url else self._recall()
        self._lock, self._stack = threading.RLock(), ExitStack()
        self._fleet: Fleet | None = None
        self._trial = False
        self._error: str | None = None
        self._events: deque[Event] = deque(maxlen=_KEPT_EVENTS)

    def resume(self) -> None:
        """Join the broker of the command line, or the last one. The page tells of a failure."""
        with suppress(FalcnError, OSError):
            if self._given.url:
                self._join(self._given, ExitStack())
            elif self._suggested.url:
                self.join(self._suggested.url, self._suggested.username)

    def join(self, url: str, username: str | None = None, password: str | None = None) -> None:
        """Connect to a broker. The command line's certificates and password, or the variable's, go only to its own."""
        broker: BrokerSettings = _OtherBroker(url.strip(), username or None)
        if self._given.url and str(broker.address) == str(self._given.address):
            broker = replace(self._given, username=broker.username or self._given.username)
        if password:
            address, login = broker.address, (broker.credentials()[0] or "", password)
            place = str(address).replace("://", f"://{':'.join(quote(word, safe='') for word in login)}@")
            broker = replace(broker, url=place + address.target, password_file=None)
        self._join(broker, ExitStack())

    def start_trial(self) -> None:
        """Start a broker inside the studio, and join it."""
        from trainer.demo.broker import embedded_broker

        stack = ExitStack()
        self._join(_OtherBroker(stack.enter_context(embedded_broker())), stack, trial=True)

    def leave(self) -> None:
        """Disconnect, and clear the events."""
        with self._lock:
            self._fleet, self._trial, self._error = None, False, None
            self._stack.close()
            self._events.clear()

    def line(self) -> tuple[Fleet, Key]:
        """The fleet and the key for a command. Without a broker it raises `FalcnError`."""
        if not (self._fleet and self._key):
            raise FalcnError("no broker is connected: connect one under Devices")
        return self._fleet, self._key

    def state(self) -> FleetState:
        """All that the page shows of the broker and its devices."""
        fleet, key = self._fleet, self._key
        return FleetState(
            broker=fleet.address if fleet and self._trial else self._suggested.url,
            username=self._suggested.username,
            joined=fleet is not None,
            trial=self._trial,
            error=fleet.error if fleet else self._error,
            host=socket.gethostname(),
            agent=as_text(Path(sysconfig.get_path("scripts"), "falcn-agent")),
            key=Signer(as_text(self._key_path), key.fingerprint, key.public_pem) if key else None,
            devices=fleet.devices if fleet else [],
            events=list(self._events),
        )

    def _join(self, broker: BrokerSettings, stack: ExitStack, *, trial: bool = False) -> None:
        with self._lock, stack:
            self.leave()
            try:
                self._key = self._key or self._own_key()
                fleet = stack.enter_context(Fleet.connect(broker))
            except (FalcnError, OSError) as error:
                self._error = str(error)
                raise
            fleet.on_event(self._note)
            if not trial:
                self._suggested = _Remembered.of(broker)
                with suppress(OSError):
                    write_record(self._memory, self._suggested)
            self._trial, self._fleet, self._stack = trial, fleet, stack.pop_all()

    def _own_key(self) -> Key:
        self._key_path.parent.mkdir(parents=True, exist_ok=True)
        return read_key(self._key_path) if self._key_path.exists() else generate_key(self._key_path)

    def _recall(self) -> _Remembered:
        try:
            return read_record(self._memory, _Remembered())
        except FalcnError:  # the page asks again
            return _Remembered()

    def _note(self, event: Event) -> None:
        """A device may send an event twice."""
        mark = event.device, event.epoch, event.seq
        if all(mark != (other.device, other.epoch, other.seq) for other in list(self._events)):
            self._events.appendleft(replace(event, candidates=event.candidates[:1], neighbors=event.neighbors[:1]))
