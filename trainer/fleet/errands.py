"""Doing one thing on many devices at once, through breaks and absences."""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Literal

from edge_agent.errors import FalcnError
from edge_agent.updates.messages import CHECK_SECONDS, RefusedError, Rollback, Rotate
from trainer.fleet.conversation import BreakError, Conversation
from trainer.fleet.keys import Key
from trainer.fleet.roster import Fleet
from trainer.progress import Progress, silent

_FIRST_WAIT_SECONDS, _RETURN_SECONDS = 2.0, 30.0
"""How long to wait for a device that is offline at the start, and for one that has dropped out."""
_FRUITLESS_TRIES = 3
_FRUITFUL_BYTES = 250_000
"""A try that got this far has got something across, so it does not count."""

State = Literal["done", "pending", "skipped", "failed"]
Errand = Callable[[Conversation], str]
"""Returns a few words on what it did. After a break it is called again, with the same conversation."""


@dataclass(frozen=True)
class Outcome:
    """`model` is what the device runs, by its last reply or else by its last status."""

    device: str
    state: State
    model: str | None
    note: str
    bytes_sent: int = 0


def roll_back(fleet: Fleet, devices: Iterable[str], key: Key, *, progress: Progress = silent) -> list[Outcome]:
    """Have each device go back one model."""
    leaving: dict[str, str | None] = {}

    def errand(talk: Conversation) -> str:
        model = leaving.setdefault(talk.device, talk.begin().model)  # so that a second try goes no further back
        talk.ask(Rollback(model), CHECK_SECONDS)
        return f"rolled back from {model}"

    return run_errand(fleet, devices, key, errand, report=counting("Rolling back", progress))


def rotate(
    fleet: Fleet, devices: Iterable[str], key: Key, successor: Key, *, stay: bool = False, progress: Progress = silent
) -> list[Outcome]:
    """Have each device trust `successor` in the place of `key`."""
    if successor.public == key.public:
        raise FalcnError("the new key is the old one: make another with `falcn keygen`")

    def errand(talk: Conversation) -> str:
        talk.key = key
        try:
            talk.begin()
        except RefusedError:
            pass  # it may have been rotated already
        else:
            talk.ask(Rotate(successor.public))
        talk.key = successor
        talk.begin()
        return f"trusts key {successor.fingerprint}, and not {key.fingerprint}"

    return run_errand(fleet, devices, key, errand, stay=stay, report=counting("Rotating", progress))


def counting(step: str, progress: Progress) -> Callable[[int, int], None]:
    return lambda done, total: progress(step, done, total)


def run_errand(
    fleet: Fleet,
    devices: Iterable[str],
    key: Key,
    errand: Errand,
    *,
    stay: bool = False,
    report: Callable[[int, int], None],
) -> list[Outcome]:
    """With `stay`, offline devices are awaited for ever. `report` gets a count of devices, and may raise to cancel."""
    names, cancelled = list(dict.fromkeys(devices)), threading.Event()
    with ThreadPoolExecutor(max(len(names), 1)) as pool:
        try:
            futures = [pool.submit(_attend, fleet, name, key, errand, stay, cancelled) for name in names]
            while busy := wait(futures, 0.1).not_done:
                report(len(names) - len(busy), len(names))
            report(len(names), len(names))
        finally:
            cancelled.set()
    return [future.result() for future in futures]


def last_known_model(fleet: Fleet, name: str) -> str | None:
    status = fleet.device(name).status
    return status.model if status else None


def _attend(fleet: Fleet, name: str, key: Key, errand: Errand, stay: bool, cancelled: threading.Event) -> Outcome:
    with fleet.mailbox(name) as mailbox:
        talk = Conversation(fleet, mailbox, name, key, cancelled)
        state, note = _persist(fleet, talk, errand, stay, cancelled)
    model = talk.latest.model if talk.latest else last_known_model(fleet, name)
    return Outcome(name, state, model, note, talk.bytes_sent)


def _persist(
    fleet: Fleet, talk: Conversation, errand: Errand, stay: bool, cancelled: threading.Event
) -> tuple[State, str]:
    deadline, fruitless = time.monotonic() + _FIRST_WAIT_SECONDS, 0
    while not cancelled.is_set():
        if not fleet.reaches(talk.device):
            if not stay and time.monotonic() > deadline:
                break
            fruitless = 0 if stay else fruitless
            cancelled.wait(0.1)
            continue
        sent_before = talk.bytes_sent
        try:
            return "done", errand(talk)
        except RefusedError as error:
            return "failed", str(error)
        except BreakError as error:
            fruitless = 0 if talk.bytes_sent - sent_before > _FRUITFUL_BYTES else fruitless + 1
            if fruitless >= _FRUITLESS_TRIES and fleet.reaches(talk.device):
                return "failed", str(error)
            deadline = time.monotonic() + _RETURN_SECONDS
    if not fleet.connected:
        return "pending", "the connection to the broker was lost"
    return "pending", "offline" if fleet.device(talk.device).status else "the broker has not heard of this device"
