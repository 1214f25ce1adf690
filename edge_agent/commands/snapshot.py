"""Save what each camera sees, with its zones and, given a model, the best candidates.

Use it to aim a camera, and to find out why nothing matches. With several cameras, each file is named after its own.
It replaces only an earlier snapshot that was not --plain. Beside any other file it takes the next free name.

examples:
  falcn-agent snapshot --camera 0 -o view.jpg
  falcn-agent snapshot --config agent.toml
"""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from msgspec.structs import asdict

from edge_agent.camera_settings import CameraSettings
from edge_agent.commands._options import add_config_arguments, config_from_arguments
from edge_agent.console import add_json_argument, print_json
from edge_agent.errors import FalcnError
from edge_agent.text import as_text, printable

if TYPE_CHECKING:
    from edge_agent.mqtt.link import Link
    from edge_agent.pictures import Image
    from edge_agent.recognition.recognizer import Recognizer

_COMMAND = "falcn-agent snapshot"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, default=Path("snapshot.jpg"), help="default: snapshot.jpg")
    parser.add_argument("--plain", action="store_true", help="draw nothing on it, so that it can join a gallery")
    add_config_arguments(parser)
    add_json_argument(parser, "each camera's file and results on a line")


def run(args: argparse.Namespace) -> int:
    from edge_agent.mqtt.link import Link
    from edge_agent.recognition.recognizer import Recognizer
    from edge_agent.updates.manager import ModelManager
    from edge_agent.updates.settings import SettingsStore

    config = config_from_arguments(args)
    if args.output.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise FalcnError(f"{args.output}: the name must end in .jpg or .png")
    model = ModelManager(config.state_folder, config.model_file).file_in_use()
    recognizer = Recognizer.load(model) if model else None
    needs_broker = any(str(camera.source).startswith("mqtt:") for camera in config.cameras)
    status = 0
    with Link(config.broker).connected() if needs_broker else nullcontext() as link:
        for camera in SettingsStore(config.state_folder, config.cameras).cameras.values():
            suffix = f"-{quote(camera.name, safe=' ')}" if len(config.cameras) > 1 else ""
            try:
                _save(camera, link, recognizer, args.output.with_stem(args.output.stem + suffix), args)
            except FalcnError as error:  # the other cameras still get their turn
                print(f"falcn-agent: {printable(str(error))}", file=sys.stderr)
                status = 1
    return status


def _save(
    camera: CameraSettings, link: "Link | None", recognizer: "Recognizer | None", path: Path, args: argparse.Namespace
) -> None:
    from edge_agent.cameras.grab import grab_frame
    from edge_agent.pictures.drawing import annotate, candidate_lines
    from edge_agent.video.pipeline import Pipeline

    image, zones = grab_frame(camera, link).image, camera.areas
    results = Pipeline(recognizer, **asdict(camera)).recognize(image) if recognizer else {}
    picture = annotate(image, zones, results) if (results or camera.zones) and not args.plain else image
    path = _write(picture, path, plain=args.plain)
    if args.json:
        seen = [{"zone": name, **asdict(result)} for name, result in results.items()]
        print_json({"camera": camera.name, "file": as_text(path), "size": image.shape[1::-1], "results": seen})
        return
    print(printable(f"{path}: {image.shape[1]}x{image.shape[0]}"))
    for name, result in results.items():
        threshold = camera.threshold_of(next((candidate.label for candidate in result.candidates), None))
        verdict = "match" if result.objects else f"no match, which takes {threshold:g}"
        print(printable(f"  {name or 'whole frame'}: {verdict}: {', '.join(candidate_lines(result))}"))


def _write(picture: "Image", wanted: Path, *, plain: bool) -> Path:
    """Gives the path that it took. A plain frame bears no mark, so from now on it is a photo like any other."""
    import cv2
    from PIL import Image as Pillow

    from edge_agent.pictures.saving import encode_drawing, free_name, may_replace
    from edge_agent.storage import replacing

    if plain:
        content = cv2.imencode(wanted.suffix, picture)[1].tobytes()
    else:
        content = encode_drawing(Pillow.fromarray(picture[..., ::-1]), wanted.suffix, _COMMAND)
    path = wanted.with_name(free_name(wanted.name, lambda name: not may_replace(wanted.with_name(name), _COMMAND)))
    with replacing(path) as draft:
        draft.write_bytes(content)
    return path
