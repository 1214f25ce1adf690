"""What every kind of source deals in."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TypeAlias

from edge_agent.cameras.settings import CameraSettings
from edge_agent.errors import FalcnError
from edge_agent.pictures import Image

DEFAULT_FPS = 15.0


class CameraError(FalcnError):
    """A camera gives no frames. The message never holds its password."""


@dataclass(frozen=True)
class Frame:
    image: Image
    time: float
    """Seconds, on the monotonic clock or on a video file's own."""
    name: str | None = None
    """The path or topic of a picture that stands alone. The frames of a stream have none."""
    position: float | None = None
    """Seconds into a video file."""


Frames: TypeAlias = Generator[Frame | None, None, None]
"""A source that has nothing yet yields None now and then, so that its reader can do other things, such as stop."""


@dataclass(frozen=True)
class Source:
    open: Callable[[CameraSettings], Frames]
    live: bool = False
    """Frames keep coming whether they are read or not, and only the newest matters."""
    finite: bool = False
    """It has an end, and opening it again would repeat it."""


class Pace:
    """Picks frames from a stream so that they come at `fps` on average, however they jitter."""

    def __init__(self, fps: float) -> None:
        self._period = 1 / fps
        self._due = float("-inf")

    def wants(self, time: float) -> bool:
        if time < self._due:
            return False
        self._due = max(self._due + self._period, time + self._period / 4)
        return True


def describe(error: CameraError | OSError) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
