"""The `status` message."""

from msgspec import Struct

from edge_agent.protocol.commands import Setback
from edge_agent.results import Health


class CameraStatus(Struct, frozen=True):
    health: Health
    error: str | None
    fps: float
    size: tuple[int, int] | None
    frames: int
    """Frames taken since the agent started."""
    recognitions: int
    """Runs of the network, which a still scene does without."""
    events: int


class OutboxStatus(Struct, frozen=True):
    depth: int
    dropped: int
    error: str | None


class UpdateStatus(Struct, frozen=True):
    keys: list[str]
    """The fingerprints of those that it trusts."""
    on_trial: bool
    setback: Setback | None


class Status(Struct, frozen=True, kw_only=True):
    schema: int = 1
    time: str
    model: str | None
    accelerator: str
    versions: dict[str, str]
    uptime: int
    cameras: dict[str, CameraStatus]
    outbox: OutboxStatus
    updates: UpdateStatus
    temperature: float | None

    @property
    def gist(self) -> object:
        """The part whose every change is worth telling at once."""
        cameras = [(camera.health, camera.error) for camera in self.cameras.values()]
        return self.model, self.updates, cameras, self.outbox.error, self.outbox.dropped > 0
