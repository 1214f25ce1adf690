"""What a device says about its cameras. docs/event.schema.json describes `Event` to other programs."""

from datetime import datetime, timezone

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from edge_agent.results import Box, Change, EventType, Result, Totals


def timestamp() -> str:
    """The present in UTC, as RFC 3339 with milliseconds."""
    return datetime.now(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Event(Result, frozen=True, kw_only=True):
    """A step in one appearance. The outbox fills in `epoch` and `seq`."""

    schema: int = 1
    id: str
    epoch: str = ""
    seq: int = 0
    type: EventType
    time: str
    device: str
    camera: str
    model: str
    zone: str | None = None
    image: str | None = None
    position: float | None = None
    box: Box | None = None

    @classmethod
    def of(
        cls, change: Change, device: str, camera: str, model: str, image: str | None, position: float | None
    ) -> "Event":
        """Give the event for a change that has just come with the picture named `image`, or at a video's `position`."""
        return cls(
            id=change.id,
            type=change.type,
            time=timestamp(),
            device=device,
            camera=camera,
            model=model,
            zone=change.zone,
            box=change.box,
            image=image,
            position=position,
            **asdict(change.result),
        )


class InView(Struct, frozen=True):
    """An appearance that has begun and not ended."""

    id: str
    label: str | None
    score: float
    box: Box
    zone: str | None


class State(Struct, frozen=True, kw_only=True):
    """What a camera sees now, best first. `label` and `score` are those of the best."""

    schema: int = 1
    time: str
    label: str | None
    score: float | None
    objects: list[InView]
    counts: dict[str, int] = {}
    """How many things of each label are in view."""
    zones: dict[str, dict[str, int]] = {}
    """The same for each zone."""
    lines: dict[str, Totals] = {}


def abridged(payload: bytes) -> bytes:
    """An event's JSON without its longer parts, for a broker that does not take it whole. It says that it is."""
    event = msgspec.json.decode(payload, type=Event)
    objects = [replace(thing, details={}) for thing in event.objects[:1]]
    short = replace(event, candidates=event.candidates[:1], neighbors=[], objects=objects, details={})
    return msgspec.json.encode(asdict(short) | {"abridged": True})
