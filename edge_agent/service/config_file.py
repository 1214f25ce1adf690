"""Reading and validating the agent's TOML file."""

import difflib
import os
import re
from pathlib import Path
from typing import Any, cast, get_args

import msgspec
from msgspec.structs import replace

from edge_agent.camera_settings import CameraSettings
from edge_agent.service.config import Config, ConfigError
from edge_agent.storage import read_text

_LARGEST_FILE_BYTES = 2**20


def read_config(path: Path) -> Config:
    """Paths in the file count from its own folder, since a service starts in another."""
    try:
        table = msgspec.toml.decode(read_text(path, _LARGEST_FILE_BYTES))
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text: save it again with the encoding UTF-8") from None
    except msgspec.DecodeError as error:
        advice = ": put a value with backslashes in 'single quotes'" if re.search(r"'\\'|hex", str(error)) else ""
        raise ConfigError(f"{path}: not valid TOML: {error}{advice}") from None
    except RecursionError:
        raise ConfigError(f"{path}: not valid TOML: its brackets are nested too deeply") from None
    if isinstance(table.get("camera"), dict):  # [camera] for [[camera]]
        table["camera"] = [table["camera"]]
    if isinstance(table.get("trust"), str):
        table["trust"] = [table["trust"]]
    return _anchor(validate_config(table, str(path)), path.parent)


def validate_config(table: dict[str, Any], origin: str) -> Config:
    """The `Config` in a TOML table. Raises `ConfigError`, naming `origin` and the key that is wrong."""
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
