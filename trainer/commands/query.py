"""Say what pictures show, and which gallery photos look most like them.

It exits with 1 if a picture cannot be read, after answering for all the others.

example:
  falcn query shop.falcn shelf.jpg more-photos/ --sheet answers.jpg
"""

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

from edge_agent.console import printable
from edge_agent.errors import FalcnError, PictureError
from edge_agent.results import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.falcn")
    add("paths", nargs="+", metavar="PATH", help="a picture, or a folder of them")
    add("--json", action="store_true", help="print one line of JSON for each picture")
    add("--top", type=positive, default=5, metavar="N", help="candidates and neighbours to list (default: %(default)s)")
    add("--sheet", type=Path, metavar="OUT.jpg", help="also draw each picture beside its neighbours")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {text}")
    return int(text)


def run(args: argparse.Namespace) -> int:
    from edge_agent.pictures.files import read_picture
    from edge_agent.recognizer import Recognizer
    from trainer.gallery.folder import as_text
    from trainer.parallel import parallel_map
    from trainer.reports.sheet import Sheet

    recognizer = Recognizer.load(args.model)
    paths = list(_pictures(args.paths))
    sheet = Sheet(args.sheet, args.model, len(paths), args.top) if args.sheet else None

    def answer(path: str) -> Result | PictureError:
        try:
            return recognizer.recognize(read_picture(Path(path)), args.top)
        except PictureError as error:
            return error

    failed = False
    for path, result in zip(paths, parallel_map(answer, paths), strict=True):
        failed |= isinstance(result, PictureError)
        (_print_json if args.json else _print_line)(as_text(path), result)
        if sheet and isinstance(result, Result):
            sheet.add(Path(path), result)
    if sheet:
        sheet.save()
    return int(failed)


def _pictures(paths: list[str]) -> Iterator[str]:
    from edge_agent.pictures.files import find_pictures

    for path in paths:
        if not Path(path).is_dir():
            yield path
            continue
        found = [picture.relative_to(path) for picture in find_pictures(Path(path))]
        if not found:
            raise FalcnError(f"{path} holds no pictures")
        yield from (os.path.join(path, picture) for picture in found)  # noqa: PTH118 - keeps the path as it was given


def _print_json(image: str, result: Result | PictureError) -> None:
    fields = {"error": str(result)} if isinstance(result, PictureError) else msgspec.structs.asdict(result)
    sys.stdout.buffer.write(msgspec.json.encode({"image": image, **fields}) + b"\n")


def _print_line(image: str, result: Result | PictureError) -> None:
    if isinstance(result, PictureError):
        print(printable(f"falcn: {image}: {result}"), file=sys.stderr)
    elif not result.candidates:
        nearest = ", ".join(f"{neighbor.image} {neighbor.similarity:.2f}" for neighbor in result.neighbors)
        print(printable(f"{image}: {'like' if result.objects else 'unknown; nearest are'} {nearest}"))
    elif result.label is None:
        print(printable(f"{image}: unknown; closest is {result.candidates[0].label} {result.score:.2f}"))
    else:
        details = "".join(f", {column} {value}" for column, value in result.details.items())
        others = "".join(f"; also {thing.label or 'a match'} {thing.score:.2f}" for thing in result.objects[1:])
        nearest = result.neighbors[0].image
        print(printable(f"{image}: {result.label} {result.score:.2f}{details}, like {nearest}{others}"))
