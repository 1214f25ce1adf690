"""The `status` message."""

from typing import Any

from msgspec import Struct

from edge_agent.protocol.commands import Setback
from edge_agent.results import Health


class CameraStatus(Struct, frozen=True):
    """How one camera is doing."""

    health: Health
    error: str | None
    fps: float
    size: tuple[int, int] | None
    frames: int
    """Frames taken since the agent started."""
    recognitions: int
    """Runs of the network, which a still scene does without."""
    events: int
    skipped: int = 0
    """Single pictures that were unreadable, or came faster than they could be recognised."""
    settings: dict[str, Any] = {}
    """Those that a workstation can change, as they are in force."""


class OutboxStatus(Struct, frozen=True):
    """How many events wait, how many were ever lost, and what keeps them from the disk or the broker."""

    depth: int
    dropped: int
    error: str | None


class UpdateStatus(Struct, frozen=True):
    """Whose commands the device takes, and how its latest model has fared."""

    keys: list[str]
    """The fingerprints of those that it trusts."""
    on_trial: bool
    setback: Setback | None
    displaced: str | None = None
    """The pushed model whose place a changed `--model` file has taken."""
    error: str | None = None
    device_key: str | None = None
    """The fingerprint of the device's own key. Anyone on the broker can forge a status, so a workstation ignores it."""


class Status(Struct, frozen=True, kw_only=True):
    """The payload on a device's `status` topic. docs/mqtt.md explains each field."""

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
    def essentials(self) -> object:
        """The part whose every change is worth telling at once."""
        cameras = [
            (camera.health, camera.error, camera.skipped > 0, camera.settings) for camera in self.cameras.values()
        ]
        return self.model, self.updates, cameras, self.outbox.error, self.outbox.dropped > 0
