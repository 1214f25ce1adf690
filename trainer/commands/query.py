"""Say what pictures show, and which gallery photos look most like them.

It exits with 1 if a picture cannot be read, after answering for all the others.

With --relevant or --irrelevant it searches again for one picture, and shows which region of each photo counted.

examples:
  falcn query shop.falcn shelf.jpg more-photos/ --sheet answers.jpg
  falcn query shop.falcn shelf.jpg --relevant milk/1.jpg milk/4.jpg --irrelevant juice/2.jpg --save photos
"""

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

from edge_agent.console import printable
from edge_agent.errors import FalcnError, PictureError
from edge_agent.results import Box, Neighbor, Result


class _Found(Neighbor, frozen=True):
    """A neighbour after feedback, with the region that counted."""

    box: Box
    tag: str | None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.falcn")
    add("paths", nargs="+", metavar="PATH", help="a picture, or a folder of them")
    add("--json", action="store_true", help="print one line of JSON for each picture")
    add("--top", type=positive, default=5, metavar="N", help="candidates and neighbours to list (default: %(default)s)")
    add("--sheet", type=Path, metavar="OUT.jpg", help="also draw each picture beside its neighbours")
    add = parser.add_argument_group("feedback").add_argument
    add("--relevant", nargs="+", action="extend", default=[], metavar="PHOTO", help="gallery photos of what you mean")
    add("--irrelevant", nargs="+", action="extend", default=[], metavar="PHOTO", help="gallery photos without it")
    add("--save", type=Path, metavar="GALLERY", help="keep these judgements there, for the next training")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {text}")
    return int(text)


def run(args: argparse.Namespace) -> int:
    return _search_again(args) if args.relevant or args.irrelevant or args.save else _answer_each(args)


def _answer_each(args: argparse.Namespace) -> int:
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


def _search_again(args: argparse.Namespace) -> int:
    from edge_agent.pictures.files import read_picture
    from trainer.feedback import Feedback
    from trainer.gallery.folder import as_text
    from trainer.progress import ProgressBars
    from trainer.reports.sheet import Sheet

    path, *others = _pictures(args.paths)
    if others:
        raise FalcnError(f"feedback is about one picture, not {1 + len(others)}")
    feedback = Feedback(args.model, args.save)
    sheet = Sheet(args.sheet, args.model, 1, args.top) if args.sheet else None
    try:
        picture = read_picture(Path(path))
    except PictureError as error:
        (_print_json if args.json else _print_line)(as_text(path), error)
        return 1
    search = feedback.search(picture)
    search.judge(args.relevant, args.irrelevant)
    if args.save:
        print(printable(f"Saved the judgements in {as_text(search.save())}."), file=sys.stderr)
    with ProgressBars() as progress:
        feedback.prepare(progress)
    hits = search.ranking(args.top)
    neighbors = [_Found(hit.image, hit.label, hit.score, hit.box, hit.tag) for hit in hits]
    result = msgspec.structs.replace(feedback.recognizer.recognize(picture, args.top), neighbors=neighbors)
    if args.json:
        _print_json(as_text(path), result)
    else:
        for hit in hits:
            notes = (f" as {hit.tag}" if hit.tag else "") + (", judged relevant" if hit.relevant else "")
            print(printable(f"{hit.image} {hit.score:.2f} at {' '.join(f'{side:.2f}' for side in hit.box)}{notes}"))
    if sheet:
        sheet.add(Path(path), result, [hit.box for hit in hits])
        sheet.save()
    return 0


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
