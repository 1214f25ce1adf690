"""Fetching devices' pictures into a gallery's inbox."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec

from edge_agent.errors import FalcnError
from edge_agent.protocol.commands import MAX_KEPT_PICTURES, Collect, Picture, RefusedError
from edge_agent.storage import StrPath, replacing
from trainer.fleet.connection import Fleet
from trainer.fleet.keys import Key
from trainer.fleet.listing import facts_of, kept_on
from trainer.fleet.operations import Outcome, run_on_devices, step_counter
from trainer.fleet.session import DeviceSession
from trainer.gallery.folder import OWN_FOLDER
from trainer.progress import Progress, silent

EMPTY_SCENE, NO_PICTURES = "empty scene", "no pictures"
_LEAST_ID = 4


def inbox_of(gallery: Path) -> Path:
    """Training does not look there."""
    return gallery / OWN_FOLDER / "inbox"


def collect(
    fleet: Fleet,
    gallery: StrPath,
    devices: Iterable[str],
    key: Key,
    *,
    fresh: bool = True,
    stay: bool = False,
    progress: Progress = silent,
    event: str | None = None,
) -> list[Outcome]:
    """Move what the devices have kept into the inbox, and with `fresh` a frame from each camera or zone too.

    Views of the empty scene go to the strangers. With the start of an `event`'s id, only its picture is fetched.
    """
    if not Path(gallery).is_dir():
        raise FalcnError(f"{gallery}: no such folder for the gallery")
    if event is not None and len(event) < _LEAST_ID:
        raise FalcnError(
            f"give at least the first {_LEAST_ID} characters of the event's id, as `falcn events` shows it"
        )
    inbox_of(Path(gallery)).mkdir(parents=True, exist_ok=True)
    counts: dict[str, Counter[str]] = defaultdict(Counter)

    def operation(session: DeviceSession) -> str:
        session.begin()
        count = counts[session.device]
        commands = [Collect(shoot=fresh)]
        if event is not None:
            commands = [
                Collect(only=kept.name) for kept in kept_on(session) if (kept.id or "").startswith(event.lower())
            ]
        for command in commands:
            # A device deletes a picture only when it hears that the picture is on this disk.
            while count.total() < 2 * MAX_KEPT_PICTURES and (picture := session.ask(command).picture):
                _store(Path(gallery), session.device, picture)
                count[picture.kind] += 1
                command = Collect(received=picture.name, only=command.only)
        return ", ".join(f"{number} {kind}" for kind, number in count.items()) or NO_PICTURES

    return run_on_devices(fleet, devices, key, operation, stay=stay, report=step_counter("Collecting", progress))


def _store(gallery: Path, device: str, picture: Picture) -> None:
    """As a JPEG, with a JSON file beside it that says where it is from. Nothing that a device says becomes a path."""
    if not all(jpeg.startswith(b"\xff\xd8\xff") for jpeg in (picture.jpeg, picture.view or picture.jpeg)):
        raise RefusedError("it sends a picture that is no JPEG")
    own, place = gallery / OWN_FOLDER, (device, picture.camera)
    if picture.kind == "empty":  # one for each hour of the day, so that they do not pile up
        stem = _stem(*place, picture.zone, picture.time[11:13], digested=repr((*place, picture.zone)).encode())
        files = {own / "strangers" / EMPTY_SCENE / f"{stem}.jpg": picture.jpeg}
    else:
        stem = _stem(picture.kind, *place, picture.id and picture.id[:8], digested=picture.jpeg)
        files = {
            own / "views" / f"{stem}.jpg": picture.view,
            inbox_of(gallery) / f"{stem}.json": msgspec.json.encode(facts_of(device, picture)),
            inbox_of(gallery) / f"{stem}.jpg": picture.jpeg,
        }
    for path in filter(files.get, files):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(files[path])


def _stem(*words: str | None, digested: bytes) -> str:
    plain = (re.sub(r"[^A-Za-z0-9]+", "-", word)[:30] for word in words if word)
    return "_".join((*plain, hashlib.sha256(digested).hexdigest()[:12]))
