"""Fetching devices' pictures into a gallery's inbox."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec.structs import asdict

from edge_agent.errors import FalcnError
from edge_agent.protocol.commands import MAX_KEPT_PICTURES, Collect, Picture, RefusedError
from edge_agent.storage import StrPath, replacing
from trainer.fleet.connection import Fleet
from trainer.fleet.keys import Key
from trainer.fleet.operations import Outcome, run_on_devices, step_counter
from trainer.fleet.session import DeviceSession
from trainer.gallery.folder import OWN_FOLDER
from trainer.progress import Progress, silent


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
) -> list[Outcome]:
    """Move what the devices have kept into the inbox, and with `fresh` a frame from each camera or zone too."""
    if not Path(gallery).is_dir():
        raise FalcnError(f"{gallery}: no such folder for the gallery")
    inbox = inbox_of(Path(gallery))
    inbox.mkdir(parents=True, exist_ok=True)
    counts: dict[str, Counter[str]] = defaultdict(Counter)

    def operation(session: DeviceSession) -> str:
        session.begin()
        count, command = counts[session.device], Collect(shoot=fresh)
        # A device deletes a picture only when it hears that the picture is on this disk.
        while count.total() < 2 * MAX_KEPT_PICTURES and (picture := session.ask(command).picture):
            _store(inbox, session.device, picture)
            count[picture.kind] += 1
            command = Collect(received=picture.name)
        return ", ".join(f"{number} {kind}" for kind, number in count.items()) or "no pictures"

    return run_on_devices(fleet, devices, key, operation, stay=stay, report=step_counter("Collecting", progress))


def _store(inbox: Path, device: str, picture: Picture) -> None:
    """As a JPEG, with a JSON file beside it that says where it is from. Nothing that a device says becomes a path."""
    if not picture.jpeg.startswith(b"\xff\xd8\xff"):
        raise RefusedError("it sends a picture that is no JPEG")
    words = (re.sub(r"[^A-Za-z0-9]+", "-", word)[:30] for word in (device, picture.camera))
    stem = "_".join((picture.kind, *words, hashlib.sha256(picture.jpeg).hexdigest()[:12]))
    facts = {name: value for name, value in asdict(picture).items() if name not in ("name", "jpeg")}
    for suffix, data in ((".json", msgspec.json.encode(facts | {"device": device})), (".jpg", picture.jpeg)):
        with replacing(inbox / f"{stem}{suffix}") as draft:
            draft.write_bytes(data)
