"""The flags that `run`, `doctor` and `snapshot` share. They go over the configuration file."""

import argparse
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from edge_agent.mqtt.settings import add_broker_arguments, broker_from_arguments
from edge_agent.service.config import Config, ConfigError
from edge_agent.service.config_file import read_config, validate_config

_CAMERA_FLAGS = ("rotate", "flip", "fps", "threshold", "unknown", "snapshots")


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE.toml", help="the settings; flags go over them")
    parser.add_argument("--model", metavar="MODEL.falcn", help="the model that `falcn train` wrote")
    parser.add_argument("--device", metavar="ID", help="this device's name in topics (default: from its hardware)")
    parser.add_argument("--state", metavar="FOLDER", help="where undelivered events and pushed models are kept")
    parser.add_argument(
        "--trust", action="append", metavar="NAME.pub", help="take models and commands that this key signs; repeatable"
    )
    parser.add_argument(
        "--keep-pictures", type=int, metavar="N", help="keep pictures of N appearances for `falcn collect`"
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
    return validate_config(table, "the flags")


def _given(args: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name)) is not None}
