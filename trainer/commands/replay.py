"""Run the agent's pipeline on a recording, and print the events that a device would give.

It needs no broker. With --config, the camera's thresholds, zones, lines and rotation apply as on the device.

examples:
  falcn replay shop.falcn night.mp4
  falcn replay shop.falcn night.mp4 --config agent.toml -o drawn.mp4
"""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

from edge_agent.camera_settings import CameraSettings
from edge_agent.console import add_json_argument, print_json
from edge_agent.errors import FalcnError
from edge_agent.results import Totals
from edge_agent.text import printable
from trainer.commands.watch import describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.falcn")
    add("video", type=Path, metavar="VIDEO", help="a video file")
    add("--config", type=Path, metavar="FILE.toml", help="the agent's configuration; its sources are not opened")
    add("--camera", metavar="NAME", help="whose settings to take, if the configuration has several cameras")
    add("-o", "--output", type=Path, metavar="DRAWN.mp4", help="write the video with boxes, ids, scores and counts")
    add_json_argument(parser, "each event, on a line and as on the match topic,")


def run(args: argparse.Namespace) -> None:
    from edge_agent.pictures.drawing import draw_tracks
    from edge_agent.recognition.recognizer import Recognizer
    from edge_agent.service.recording import recording
    from edge_agent.service.replay import Replay

    device, camera = _settings(args.config, args.camera)
    replay = Replay(Recognizer.load(args.model), camera, device)
    pipeline = replay.pipeline
    with recording(args.output, "falcn replay") if args.output else nullcontext() as recorder:
        for frame, events in replay.play(args.video):
            for event in events:
                if args.json:
                    print_json(event)
                else:
                    print(describe(event, clock=f"{event.position:7.1f} s"), flush=True)
            if recorder and frame:
                counts = [f"{label}: {number}" for label, number in pipeline.counts.items()] + _crossings(
                    pipeline.totals
                )
                drawn = draw_tracks(frame.image, pipeline.followed(), camera.zones, camera.lines, counts)
                recorder.add(drawn, frame.time)
    for line in _crossings(pipeline.totals):
        print(printable(line), file=sys.stderr)


def _settings(path: Path | None, name: str | None) -> tuple[str, CameraSettings]:
    from edge_agent.service.config import Config
    from edge_agent.service.config_file import read_config

    config = read_config(path) if path else Config()
    cameras = {camera.name: camera for camera in config.cameras or [CameraSettings("", name or "camera")]}
    if name not in cameras and (name or len(cameras) > 1):
        raise FalcnError(f"{path}: choose one of its cameras with --camera: {', '.join(cameras)}")
    return config.device or "replay", cameras[name or next(iter(cameras))]


def _crossings(lines: dict[str, Totals]) -> list[str]:
    return [
        f"{line}: {label or 'match'} {ways['in']} in, {ways['out']} out"
        for line, totals in lines.items()
        for label, ways in totals.items()
    ]
