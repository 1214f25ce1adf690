"""What every kind of source deals in."""

import threading
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

from edge_agent.camera_settings import CameraSettings
from edge_agent.errors import FalcnError
from edge_agent.pictures.frames import Frame

DEFAULT_FPS = 15.0
POLL_SECONDS = 0.25
"""How long a source that has nothing waits before it yields None."""


class CameraError(FalcnError):
    """A camera gives no frames. The message never holds its password."""


Frames: TypeAlias = Generator[Frame | None, None, None]
"""A source that has nothing yet yields None now and then, so that its reader can do other things, such as stop."""


class SkipCounter:
    """Counts the single pictures of a source that were never recognised. Safe on any thread."""

    def __init__(self) -> None:
        self.count, self._lock = 0, threading.Lock()

    def add(self) -> None:
        with self._lock:
            self.count += 1


@dataclass(frozen=True)
class Source:
    """A camera that is not open yet. `open` gives its frames, and raises `CameraError` or `OSError` when they stop."""

    open: Callable[[CameraSettings], Frames]
    live: bool = False
    """Frames keep coming whether they are read or not, and only the newest matters."""
    finite: bool = False
    """It has an end, and opening it again would repeat it."""
    can_wait: bool = False
    """Its pictures are files, which stay where they are while the outbox is crowded."""
    skipped: SkipCounter = field(default_factory=SkipCounter)


class TopicMessage(Protocol):
    """What an `mqtt:` source needs of a message from the broker."""

    @property
    def topic(self) -> str: ...
    @property
    def payload(self) -> bytes: ...
    @property
    def retained(self) -> bool: ...


class Subscriber(Protocol):
    """What an `mqtt:` source needs of the link to the broker."""

    def subscribe(self, pattern: str, handler: Callable[[TopicMessage], None]) -> None: ...


class FrameSampler:
    """Picks frames from a stream so that they come at `fps` on average, however they jitter."""

    def __init__(self, fps: float) -> None:
        self._period = 1 / fps
        self._due = float("-inf")

    def wants(self, time: float) -> bool:
        if time < self._due:
            return False
        self._due = max(self._due + self._period, time + self._period / 4)
        return True


def describe_error(error: CameraError | OSError) -> str:
    """A camera's error as one line, which names the file if there is one."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
