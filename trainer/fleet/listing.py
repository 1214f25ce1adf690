"""Listing the appearances that devices have kept pictures of."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import asdict

from edge_agent.protocol.commands import MAX_KEPT_PICTURES, ListKept, Picture
from trainer.fleet.connection import Fleet
from trainer.fleet.keys import Key
from trainer.fleet.operations import Outcome, run_on_devices, step_counter
from trainer.fleet.session import DeviceSession
from trainer.progress import Progress, silent

UNKNOWN = "unknown"


@dataclass(frozen=True)
class History(Outcome):
    """An outcome with the `appearances` that the device has kept, oldest first and without their JPEGs."""

    appearances: list[Picture] = field(default_factory=list)


def history(
    fleet: Fleet,
    devices: Iterable[str],
    key: Key,
    *,
    seconds: float | None = None,
    camera: str | None = None,
    label: str | None = None,
    progress: Progress = silent,
) -> list[History]:
    """List what each device has kept of the last `seconds`, by its own clock. The `label` may be `unknown`."""
    found = {}

    def is_wanted(picture: Picture) -> bool:
        is_label = label is None or label.casefold() == label_of(picture).casefold()
        return picture.kind != "empty" and camera in (None, picture.camera) and is_label

    def operation(session: DeviceSession) -> str:
        session.begin()
        found[session.device] = list(filter(is_wanted, kept_on(session, seconds)))
        return ""

    outcomes = run_on_devices(fleet, devices, key, operation, report=step_counter("Asking", progress))
    return [History(**vars(outcome), appearances=found.get(outcome.device, [])) for outcome in outcomes]


def in_order(outcomes: Iterable[History]) -> list[tuple[str, Picture]]:
    """Give all the devices' appearances, oldest first, each after its device's name."""
    pairs = ((outcome.device, seen) for outcome in outcomes for seen in outcome.appearances)
    return sorted(pairs, key=lambda pair: pair[1].time)


def facts_of(device: str, picture: Picture) -> dict[str, object]:
    """Give all that a device says of a picture, to be written as JSON."""
    facts = {name: value for name, value in asdict(picture).items() if name not in ("name", "jpeg", "view")}
    return facts | {"device": device}


def kept_on(session: DeviceSession, seconds: float | None = None) -> Iterator[Picture]:
    """Yield a device's list of kept pictures, page by page."""
    after, count = "", 0
    while count < 2 * MAX_KEPT_PICTURES and (page := session.ask(ListKept(seconds, after)).kept):
        yield from page
        after, count = page[-1].name, count + len(page)


def label_of(picture: Picture) -> str:
    """What the device called a picture. Release 0.1.0 kept only its guess, and a model may have no labels."""
    return UNKNOWN if picture.kind == UNKNOWN else picture.label or picture.guess or "match"
