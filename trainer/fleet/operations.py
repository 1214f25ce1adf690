"""Doing one thing on many devices at once, through breaks and absences."""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Literal

from edge_agent.errors import FalcnError
from edge_agent.protocol.commands import CHECK_SECONDS, RefusedError, Rollback, Rotate
from trainer.fleet.connection import Fleet
from trainer.fleet.handshake import UnverifiedError
from trainer.fleet.keys import Key
from trainer.fleet.pinning import inherit_pins, pin, pinned
from trainer.fleet.session import DeviceSession, DistrustError, SessionLostError
from trainer.progress import Progress, silent

_FIRST_WAIT_SECONDS, _RETURN_SECONDS = 2.0, 30.0
"""How long to wait for a device that is offline at the start, and for one that has dropped out."""
_FRUITLESS_TRIES = 3
_FRUITFUL_BYTES = 250_000
"""A try that got this far has got something across, so it does not count."""

State = Literal["done", "pending", "skipped", "failed"]
Operation = Callable[[DeviceSession], str]
"""Returns a few words on what it did. After a break it is called again, with the same session."""


@dataclass(frozen=True)
class Outcome:
    """What came of a command on one device.

    `model` is what the device runs, by its last reply or else by its last status. `new_key` is the fingerprint of the
    device's own key, if this was first contact and has pinned it.
    """

    device: str
    state: State
    model: str | None
    note: str
    bytes_sent: int = 0
    new_key: str | None = None


def roll_back(fleet: Fleet, devices: Iterable[str], key: Key, *, progress: Progress = silent) -> list[Outcome]:
    """Have each device go back one model."""
    leaving: dict[str, str | None] = {}

    def operation(session: DeviceSession) -> str:
        model = leaving.setdefault(session.device, session.begin().intended)  # a second try goes no further back
        session.ask(Rollback(model), CHECK_SECONDS)
        return f"rolled back from {model}"

    return run_on_devices(fleet, devices, key, operation, report=step_counter("Rolling back", progress))


def rotate(
    fleet: Fleet, devices: Iterable[str], key: Key, successor: Key, *, stay: bool = False, progress: Progress = silent
) -> list[Outcome]:
    """Have each device trust `successor` in the place of `key`."""
    if successor.public == key.public:
        raise FalcnError("the new key is the old one: make another with `falcn keygen`")
    inherit_pins(key, successor)

    def operation(session: DeviceSession) -> str:
        session.key, refuser = key, None
        try:
            session.begin()
        except DistrustError as error:  # it has been rotated already
            refuser = error.signer
        else:
            if session.new_key:
                pin(successor, session.device, session.new_key)
            session.ask(Rotate(successor.public))
        session.key = successor
        session.begin()
        if refuser and refuser != pinned(successor, session.device):  # with no pin, anyone could have signed that
            raise UnverifiedError(f"something with the key {refuser} has answered in its place: try again")
        return f"trusts key {successor.fingerprint}, and not {key.fingerprint}"

    return run_on_devices(fleet, devices, key, operation, stay=stay, report=step_counter("Rotating", progress))


def step_counter(step: str, progress: Progress) -> Callable[[int, int], None]:
    """A `report` for `run_on_devices`, which passes its counts to `progress` under the name `step`."""
    return lambda done, total: progress(step, done, total)


def run_on_devices(
    fleet: Fleet,
    devices: Iterable[str],
    key: Key,
    operation: Operation,
    *,
    stay: bool = False,
    report: Callable[[int, int], None],
) -> list[Outcome]:
    """Run an operation on all the devices at once, and give each one's outcome.

    With `stay`, offline devices are awaited for ever. `report` gets a count of devices, and may raise to cancel.
    """
    names, cancelled = list(dict.fromkeys(devices)), threading.Event()
    with ThreadPoolExecutor(max(len(names), 1)) as pool:
        try:
            futures = [pool.submit(_run_on_device, fleet, name, key, operation, stay, cancelled) for name in names]
            while busy := wait(futures, 0.1).not_done:
                report(len(names) - len(busy), len(names))
            report(len(names), len(names))
        finally:
            cancelled.set()
    return [future.result() for future in futures]


def last_known_model(fleet: Fleet, name: str) -> str | None:
    """The id of the model in a device's last status, or None if it has no status or no model."""
    status = fleet.device(name).status
    return status.model if status else None


def _run_on_device(
    fleet: Fleet, name: str, key: Key, operation: Operation, stay: bool, cancelled: threading.Event
) -> Outcome:
    with fleet.reply_queue(name) as replies:
        session = DeviceSession(fleet, replies, name, key, cancelled)
        state, note = _retry(fleet, session, operation, stay, cancelled)
    model = session.latest.model if session.latest else last_known_model(fleet, name)
    return Outcome(name, state, model, note, session.bytes_sent, session.new_key)


def _retry(
    fleet: Fleet, session: DeviceSession, operation: Operation, stay: bool, cancelled: threading.Event
) -> tuple[State, str]:
    deadline, fruitless = time.monotonic() + _FIRST_WAIT_SECONDS, 0
    while not cancelled.is_set():
        if not fleet.reaches(session.device):
            if not stay and time.monotonic() > deadline:
                break
            fruitless = 0 if stay else fruitless
            cancelled.wait(0.1)
            continue
        sent_before = session.bytes_sent
        try:
            return "done", operation(session)
        except (RefusedError, UnverifiedError) as error:
            return "failed", str(error)
        except SessionLostError as error:
            fruitless = 0 if session.bytes_sent - sent_before > _FRUITFUL_BYTES else fruitless + 1
            if fruitless >= _FRUITLESS_TRIES and fleet.reaches(session.device):
                return "failed", str(error)
            deadline = time.monotonic() + _RETURN_SECONDS
    if not fleet.connected:
        return "pending", "the connection to the broker was lost"
    return "pending", "offline" if fleet.device(session.device).status else "the broker has not heard of this device"
