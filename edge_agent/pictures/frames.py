"""A picture from a camera, with its time."""

from dataclasses import dataclass

from edge_agent.pictures import Image


@dataclass(frozen=True)
class Frame:
    """A BGR picture from a camera, with its time and origin."""

    image: Image
    time: float
    """Seconds, on the monotonic clock or on a video file's own."""
    name: str | None = None
    """The path or topic of a picture that stands alone. The frames of a stream have none."""
    position: float | None = None
    """Seconds into a video file."""
