"""Saves the flags of `falcn-agent run` in the service's settings, with copies of the files that they name.

install.sh runs it. The service cannot read users' home folders, so it needs the copies.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from edge_agent.camera_settings import CameraSettings
from edge_agent.commands._options import add_config_arguments, config_from_arguments
from edge_agent.errors import FalcnError
from edge_agent.mqtt.connection import check_settings
from edge_agent.protocol.signing import fingerprint, read_public_key
from edge_agent.recognition.recognizer import Recognizer

_BROKER_FILES = {"password_file": "password", "ca_file": "ca.pem", "cert_file": "client.pem", "key_file": "client.key"}


def configure(folder: Path, flags: list[str]) -> None:
    file = folder / "agent.toml"
    parser = argparse.ArgumentParser(prog="install.sh", usage=argparse.SUPPRESS)
    add_config_arguments(parser)
    parser.set_defaults(config=file if file.exists() else None)
    config = config_from_arguments(parser.parse_args(flags), need_camera=False)
    if not config.cameras:
        config = config_from_arguments(parser.parse_args([*flags, "--camera", "0"]))
    check_settings(config.broker)
    if not config.model and not config.trust:
        raise FalcnError("it needs --trust NAME.pub to take pushed models, or --model MODEL.falcn")
    if not flags:  # an upgrade leaves the file, and its comments, alone
        return

    if config.model:
        Recognizer.load(config.model)

    def copy(path: str, name: str) -> str:
        if not Path(path).resolve().is_relative_to(folder):
            path = str(shutil.copyfile(path, folder / name))
        return path

    files = {key: copy(path, name) for key, name in _BROKER_FILES.items() if (path := getattr(config.broker, key))}
    config = replace(
        config,
        model=config.model and copy(config.model, "model.falcn"),
        state=config.state or "/var/lib/falcn",
        trust=[copy(path, f"{fingerprint(read_public_key(Path(path)))}.pub") for path in config.trust],
        broker=replace(config.broker, **files),
    )
    if file.exists():
        shutil.copyfile(file, folder / "agent.toml.old")
    table = _changed(config, type(config)()) | {"camera": [_changed(c, CameraSettings("")) for c in config.cameras]}
    file.write_bytes(msgspec.toml.encode({"version": config.version} | table))


def _changed(settings: Any, defaults: Any) -> dict[str, Any]:
    """Only what differs from the defaults, so that a later release can improve those."""
    return {
        name: _changed(value, default) if isinstance(value, msgspec.Struct) else value
        for name, value in msgspec.structs.asdict(settings).items()
        if name != "cameras" and value != (default := getattr(defaults, name))
    }


if __name__ == "__main__":
    os.umask(0o027)
    try:
        configure(Path(sys.argv[1]), sys.argv[2:])
    except (FalcnError, OSError) as error:
        sys.exit(f"install.sh: {error}")
