"""What a recognizer says about one picture, and a pipeline about a stream of them."""

import math
from typing import Literal

from msgspec import Struct

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in fractions of the frame."""

WHOLE_FRAME: Box = (0.0, 0.0, 1.0, 1.0)

THRESHOLD = 0.5
"""Training scales every model's scores so that this one gives the chosen false-match rate."""


Health = Literal["starting", "ok", "down", "frozen", "finished"]


EventType = Literal["new", "update", "end"]


class Candidate(Struct, frozen=True):
    """A label that the picture may show."""

    label: str
    score: float


class Neighbor(Struct, frozen=True):
    """A gallery photo that looks like the picture. `image` is its path within the gallery."""

    image: str
    label: str | None
    similarity: float


class Thing(Struct, frozen=True, omit_defaults=True):
    """Something recognised, and where. Its label is None if it matches photos that have none."""

    label: str | None
    score: float
    box: Box
    details: dict[str, str] = {}


class Result(Struct, frozen=True):
    """The answer for one picture. `objects` is empty and `label` is None when nothing reaches the threshold."""

    label: str | None
    score: float
    cluster: int
    candidates: list[Candidate]
    neighbors: list[Neighbor]
    objects: list[Thing]
    details: dict[str, str] = {}
    """The label's other columns in the labels table, such as a price."""


class Change(Struct, frozen=True):
    """A step in an appearance. The result is about that one thing; for an unknown one, it has no objects."""

    type: EventType
    id: str
    result: Result
    box: Box
    zone: str | None = None


class Sighting(Struct, frozen=True):
    """The `new` of an appearance, or what that would be for something unnamed, and the `view` that was judged."""

    change: Change
    view: Box
    announced: bool = True


Totals = dict[str, dict[str, int]]
"""The crossings of one line: by label, how many went `in` and how many `out`."""


def logit(score: float) -> float:
    """Convert a score from 0 to 1 to log odds, which stay finite at both ends."""
    score = min(max(score, 1e-6), 1 - 1e-6)
    return math.log(score / (1 - score))


def sigmoid(odds: float) -> float:
    """Convert log odds to a score from 0 to 1."""
    return 1 / (1 + math.exp(-odds))
