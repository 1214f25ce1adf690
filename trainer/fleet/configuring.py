"""Reading and changing cameras' settings on devices."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec

from edge_agent.errors import FalcnError
from edge_agent.protocol.commands import Configure, Edit
from edge_agent.text import as_text
from trainer.fleet.connection import Fleet
from trainer.fleet.keys import Key
from trainer.fleet.operations import Outcome, run_on_devices, step_counter
from trainer.fleet.session import DeviceSession
from trainer.progress import Progress, silent


@dataclass(frozen=True)
class Configured(Outcome):
    """An outcome with the `settings` that are in force on the device afterwards, by camera."""

    settings: dict[str, dict[str, Any]] = field(default_factory=dict)


def configure(
    fleet: Fleet,
    devices: Iterable[str],
    key: Key,
    changes: Iterable[str] = (),
    *,
    camera: str | None = None,
    undo: bool = False,
    stay: bool = False,
    progress: Progress = silent,
) -> list[Configured]:
    """Apply `changes`, such as `threshold=0.7`, to one `camera` or to all, or `undo` the last. With neither, read."""
    command = Configure(secrets.token_hex(8), camera, list(map(parse_edit, changes)), undo)
    if undo and (command.edits or camera):
        raise FalcnError("undo takes back a device's whole last change, so it goes with no camera and no settings")
    found = {}

    def operation(session: DeviceSession) -> str:
        session.begin()
        found[session.device] = session.ask(command).settings
        return "undone" if undo else "changed" if command.edits else ""

    outcomes = run_on_devices(fleet, devices, key, operation, stay=stay, report=step_counter("Asking", progress))
    return [Configured(**vars(outcome), settings=found.get(outcome.device, {})) for outcome in outcomes]


def parse_edit(text: str) -> Edit:
    """Read `KEY=VALUE` or `KEY.NAME=VALUE`, with the value as in TOML. A shell may have taken its quotes away."""
    left, equals, value = as_text(text).partition("=")
    key, dot, entry = map(str.strip, left.partition("."))
    if not (equals and key and (entry or not dot)):
        raise FalcnError(f"'{as_text(text)}' is no setting: write KEY=VALUE, such as threshold=0.7")
    return Edit(key, entry.strip("\"'") if dot else None, _parse_value(value.strip(), as_text(text)))


def _parse_value(value: str, whole: str) -> Any:
    if not value or value.isalpha():
        return value or None
    try:
        return msgspec.msgpack.decode(msgspec.msgpack.encode(msgspec.toml.decode(f"value = {value}")["value"]))
    except (msgspec.DecodeError, RecursionError, OverflowError):
        raise FalcnError(f"'{whole}': write a number as 0.7, and a zone or a line as [0.1, 0, 0.5, 1]") from None
