"""The agent's configuration: one TOML file, with flags over it."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from edge_agent.camera_settings import CameraSettings
from edge_agent.errors import FalcnError
from edge_agent.mqtt.settings import BrokerSettings
from edge_agent.protocol.commands import MAX_KEPT_PICTURES
from edge_agent.service.device import default_device_id, default_state_folder


class ConfigError(FalcnError):
    """The configuration file or a flag is wrong."""


class OutboxSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[outbox]` table: how many events are kept, for how long, and how fast they are sent."""

    limit: Annotated[int, Meta(ge=2, le=1_000_000)] = 20_000
    resend_seconds: Annotated[float, Meta(ge=0, le=86_400)] = 30.0
    rate: Annotated[float, Meta(ge=1, le=100_000)] = 100.0


class HomeAssistantSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[home_assistant]` table: whether and where the device is announced, and which labels get entities."""

    enabled: bool = True
    prefix: Annotated[str, Meta(pattern=r"^[^+#\x00]+$")] = "homeassistant"
    labels: list[str] | None = None


class MetricsSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[metrics]` table: where Prometheus can read the metrics. Without a port, none are served."""

    port: Annotated[int, Meta(ge=1, le=65_535)] | None = None
    host: str = "127.0.0.1"


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    """docs/configuration.md explains each."""

    version: Literal[1] = 1
    model: str | None = None
    device: Annotated[str, Meta(min_length=1, max_length=100)] | None = None
    state: str | None = None
    threads: Annotated[int, Meta(ge=1, le=64)] = 1
    gpu: bool = True
    trust: list[str] = []
    keep_pictures: Annotated[int, Meta(ge=0, le=MAX_KEPT_PICTURES)] = 0
    broker: BrokerSettings = BrokerSettings()
    outbox: OutboxSettings = OutboxSettings()
    home_assistant: HomeAssistantSettings = HomeAssistantSettings()
    metrics: MetricsSettings = MetricsSettings()
    cameras: list[CameraSettings] = msgspec.field(default_factory=list, name="camera")

    @property
    def device_id(self) -> str:
        return self.device or default_device_id()

    @property
    def model_file(self) -> Path | None:
        return Path(self.model) if self.model else None

    @property
    def state_folder(self) -> Path:
        return Path(self.state) if self.state else default_state_folder(self.device_id)

    def __post_init__(self) -> None:
        names = [camera.name for camera in self.cameras]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two cameras are named `{repeated}`: give each its own `name`")
