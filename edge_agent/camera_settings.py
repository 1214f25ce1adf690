"""One `[[camera]]` table of the configuration."""

import unicodedata
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import force_setattr

from edge_agent.results import THRESHOLD, WHOLE_FRAME, Box, logit, sigmoid

Score = Annotated[float, Meta(gt=0, lt=1)]
Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Pixels = Annotated[int, Meta(ge=16, le=16_384)]

ADJUSTABLE = ("threshold", "leave_threshold", "thresholds", "grace", "zones", "lines", "fps", "rotate", "flip")
"""What a workstation may change. None of them chooses what is read, or where pictures and events go."""


class CameraSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """One camera's source, thresholds and zones. docs/configuration.md explains each setting."""

    source: str | int
    name: Annotated[str, Meta(min_length=1, max_length=100)] = "camera"
    rotate: Literal[0, 90, 180, 270] = 0
    flip: Literal["none", "horizontal", "vertical"] = "none"
    fps: Annotated[float, Meta(ge=0.001, le=1000)] | None = None
    size: tuple[Pixels, Pixels] | None = None
    threshold: Score = THRESHOLD
    leave_threshold: Score | None = None
    thresholds: dict[str, Score] = {}
    grace: Annotated[float, Meta(ge=0, le=86_400)] = 1.5
    foreground: bool = True
    unknown: bool = False
    snapshots: bool = False
    timeout: Seconds = 10.0
    frozen_after: Seconds = 60.0
    zones: dict[str, Box] = {}
    lines: dict[str, Box] = {}

    def __post_init__(self) -> None:
        composed = {unicodedata.normalize("NFC", label): own for label, own in self.thresholds.items()}
        force_setattr(self, "thresholds", composed)  # as labels are
        if self.leave > self.threshold:
            raise ValueError("leave_threshold must not be above threshold")
        for name, (left, top, right, bottom) in self.zones.items():
            if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
                raise ValueError(f"zone `{name}` must be [left, top, right, bottom], in fractions from 0 to 1")
        for name, line in self.lines.items():
            if line[:2] == line[2:] or not all(0 <= value <= 1 for value in line):
                raise ValueError(f"line `{name}` must be two points as [x1, y1, x2, y2], in fractions from 0 to 1")

    def __repr__(self) -> str:
        return f"CameraSettings(name={self.name!r}, ...)"  # the source may hold a password

    @property
    def leave(self) -> float:
        """The score under which a thing counts as gone."""
        return self.leave_threshold or sigmoid(logit(self.threshold) - 1)

    def threshold_of(self, label: str | None) -> float:
        """Give the score from which a thing with this label is announced."""
        return self.thresholds.get(label or "", self.threshold)

    def leave_of(self, label: str | None) -> float:
        """Give the score under which it counts as gone. A label's own threshold takes that along, in log odds."""
        if label not in self.thresholds:
            return self.leave
        return sigmoid(logit(self.threshold_of(label)) - logit(self.threshold) + logit(self.leave))

    @property
    def lowest_threshold(self) -> float:
        """That of the label that is announced most readily."""
        return min(map(self.threshold_of, [None, *self.thresholds]))

    @property
    def lowest_leave(self) -> float:
        """The score under which a thing counts as gone whatever its label."""
        return min(map(self.leave_of, [None, *self.thresholds]))

    @property
    def adjustable(self) -> dict[str, Any]:
        """The values of the `ADJUSTABLE` settings."""
        return {key: getattr(self, key) for key in ADJUSTABLE}

    @property
    def areas(self) -> dict[str | None, Box]:
        """What is watched: each zone by its name or, without zones, the whole frame as None."""
        return {name: box for name, box in self.zones.items()} or {None: WHOLE_FRAME}  # noqa: C416 - widens the keys
