"""The agent's configuration: one TOML file, with flags over it."""

import argparse
import difflib
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, cast, get_args

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from edge_agent.cameras.settings import CameraSettings
from edge_agent.errors import FalcnError
from edge_agent.mqtt.settings import BrokerSettings, add_broker_arguments, broker_from_arguments
from edge_agent.service.device import default_device_id, default_state_folder
from edge_agent.storage import read_text
from edge_agent.updates.messages import MAX_KEPT_PICTURES

_LARGEST_FILE_BYTES = 2**20
_CAMERA_FLAGS = ("rotate", "flip", "fps", "threshold", "unknown", "snapshots")


class ConfigError(FalcnError):
    """The configuration file or a flag is wrong."""


class OutboxSettings(Struct, frozen=True, forbid_unknown_fields=True):
    limit: Annotated[int, Meta(ge=2, le=1_000_000)] = 20_000
    resend_seconds: Annotated[float, Meta(ge=0, le=86_400)] = 30.0


class HomeAssistantSettings(Struct, frozen=True, forbid_unknown_fields=True):
    enabled: bool = True
    prefix: Annotated[str, Meta(pattern=r"^[^+#\x00]+$")] = "homeassistant"
    labels: list[str] | None = None


class MetricsSettings(Struct, frozen=True, forbid_unknown_fields=True):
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


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE.toml", help="the settings; flags go over them")
    parser.add_argument("--model", metavar="MODEL.falcn", help="the model that `falcn train` wrote")
    parser.add_argument("--device", metavar="ID", help="this device's name in topics (default: from its hardware)")
    parser.add_argument("--state", metavar="FOLDER", help="where undelivered events and pushed models are kept")
    parser.add_argument(
        "--trust", action="append", metavar="NAME.pub", help="take models and commands that this key signs; repeatable"
    )
    parser.add_argument(
        "--keep-pictures", type=int, metavar="N", help="keep this many unknown or doubtful ones for `falcn collect`"
    )
    cameras = parser.add_argument_group("cameras")
    cameras.add_argument(
        "--camera",
        action="append",
        metavar="SOURCE",
        help="a device number, URL, video file, folder, watch:FOLDER, mqtt:TOPIC or csi:N; repeat it for several",
    )
    cameras.add_argument("--rotate", type=int, choices=(0, 90, 180, 270), help="degrees clockwise")
    cameras.add_argument("--flip", choices=("none", "horizontal", "vertical"))
    cameras.add_argument("--fps", type=float, metavar="N", help="look at no more frames a second (default: 15)")
    cameras.add_argument("--threshold", type=float, metavar="SCORE", help="the score that is a match (default: 0.5)")
    switch = argparse.BooleanOptionalAction
    cameras.add_argument("--unknown", action=switch, help="publish events for unknown things too")
    cameras.add_argument("--snapshots", action=switch, help="publish a JPEG with each new or updated event")
    add_broker_arguments(parser)


def config_from_arguments(args: argparse.Namespace, *, need_camera: bool = True) -> Config:
    config = read_config(args.config) if args.config else Config()
    table = msgspec.to_builtins(replace(config, broker=broker_from_arguments(args, config.broker)))
    table |= _given(args, ("model", "device", "state", "trust", "keep_pictures"))
    sources = args.camera or []
    if len(sources) == 1 and len(table["camera"]) <= 1:
        table["camera"] = [dict(*table["camera"], source=sources[0])]
    elif sources:
        names = ["camera"] if len(sources) == 1 else [f"camera{number + 1}" for number in range(len(sources))]
        table["camera"] = [{"name": name, "source": source} for name, source in zip(names, sources, strict=True)]
    if need_camera and not table["camera"]:
        raise ConfigError("no camera is named: add --camera SOURCE, or a [[camera]] table to the --config file")
    table["camera"] = [camera | _given(args, _CAMERA_FLAGS) for camera in table["camera"]]
    return _check(table, "the flags")


def read_config(path: Path) -> Config:
    """Paths in the file count from its own folder, since a service starts in another."""
    try:
        table = msgspec.toml.decode(read_text(path, _LARGEST_FILE_BYTES))
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text: save it again with the encoding UTF-8") from None
    except msgspec.DecodeError as error:
        advice = ": put a value with backslashes in 'single quotes'" if re.search(r"'\\'|hex", str(error)) else ""
        raise ConfigError(f"{path}: not valid TOML: {error}{advice}") from None
    if isinstance(table.get("camera"), dict):  # [camera] for [[camera]]
        table["camera"] = [table["camera"]]
    if isinstance(table.get("trust"), str):
        table["trust"] = [table["trust"]]
    return _anchor(_check(table, str(path)), path.parent)


def _given(args: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def _check(table: dict[str, Any], origin: str) -> Config:
    try:
        return msgspec.convert(table, Config)
    except msgspec.ValidationError as error:
        raise ConfigError(f"{origin}: {_explain(str(error))}") from None


def _explain(complaint: str) -> str:
    """msgspec's complaint in TOML's terms."""
    problem, _, place = complaint.partition(" - at `$.")
    place = re.sub(r"^camera\[(\d+)\]", lambda match: f"camera {int(match[1]) + 1}", place.rstrip("`"))
    table, _, key = place.rpartition(".")
    if problem.startswith("Invalid enum value"):
        problem = f"must be one of {', '.join(map(repr, get_args(_keys_of(table)[key])))}"
    if unknown := re.match(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        likely = difflib.get_close_matches(unknown[1], _keys_of(place), n=1)
        problem = f"unknown key `{unknown[1]}`" + "".join(f" (did you mean `{key}`?)" for key in likely)
    problem = problem.replace("Object missing required field", "missing key").replace("`object`", "a table")
    problem = problem[0].lower() + problem[1:].replace(" | null", "")
    return f"{place.replace('.', ', ')}: {problem}" if place else problem


def _keys_of(table: str) -> dict[str, Any]:
    """The keys that a table takes, with their types."""
    kind = CameraSettings if table.startswith("camera") else _keys_of("")[table] if table else Config
    return {field.encode_name: field.type for field in msgspec.structs.fields(kind)}


def _anchor(config: Config, folder: Path) -> Config:
    def locate(path: str) -> str:
        return str(folder.absolute() / os.path.expanduser(path))  # noqa: PTH111 - never raises

    def anchored(settings: Any, *keys: str) -> Any:
        return replace(settings, **{key: locate(path) for key in keys if (path := getattr(settings, key))})

    def anchored_source(camera: CameraSettings) -> Any:
        source = str(camera.source)
        if source.startswith("watch:"):
            return replace(camera, source=f"watch:{locate(source.removeprefix('watch:'))}")
        return camera if re.match(r"-?\d+$|csi:|mqtt:|.*://", source) else anchored(camera, "source")

    return replace(
        cast(Config, anchored(config, "model", "state")),
        trust=[locate(path) for path in config.trust],
        broker=anchored(config.broker, "password_file", "ca_file", "cert_file", "key_file"),
        cameras=[anchored_source(camera) for camera in config.cameras],
    )
