"""Say what pictures show, and which gallery photos look most like them.

It exits with 1 if a picture cannot be read, after answering for all the others.

With --relevant or --irrelevant it searches again for one picture, and shows which region of each photo counted.

examples:
  falcn query shop.falcn shelf.jpg more-photos/ --sheet answers.jpg
  falcn query shop.falcn shelf.jpg --relevant milk/1.jpg milk/4.jpg --irrelevant juice/2.jpg --save photos
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

from edge_agent.console import positive
from edge_agent.errors import FalcnError, PictureError
from edge_agent.results import Box, Neighbor, Result
from edge_agent.text import as_text, printable
from trainer.commands._pictures import pictures_in, print_picture_json, print_unreadable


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


def run(args: argparse.Namespace) -> int:
    return _search_again(args) if args.relevant or args.irrelevant or args.save else _answer_each(args)


def _answer_each(args: argparse.Namespace) -> int:
    from edge_agent.pictures.files import read_picture
    from edge_agent.recognition.recognizer import Recognizer
    from trainer.evaluation.contact_sheet import ContactSheet
    from trainer.parallel import parallel_map

    recognizer = Recognizer.load(args.model)
    paths = list(_pictures(args.paths, args.sheet))
    sheet = ContactSheet(args.sheet, args.model, len(paths), args.top) if args.sheet else None

    def answer(path: str) -> Result | PictureError:
        try:
            return recognizer.recognize(read_picture(Path(path)), args.top)
        except PictureError as error:
            return error

    failed = False
    for path, result in zip(paths, parallel_map(answer, paths), strict=True):
        if isinstance(result, PictureError):
            failed = True
            print_unreadable(as_text(path), result, args.json)
            continue
        (_print_json if args.json else _print_line)(as_text(path), result)
        if sheet:
            sheet.add(Path(path), result)
    if sheet:
        sheet.save()
    return int(failed)


def _search_again(args: argparse.Namespace) -> int:
    from edge_agent.pictures.files import read_picture
    from trainer.evaluation.contact_sheet import ContactSheet
    from trainer.feedback import Feedback
    from trainer.progress import ProgressBars

    paths = list(_pictures(args.paths, args.sheet))
    if len(paths) != 1:
        raise FalcnError(f"feedback is about one picture, not {len(paths)}")
    path = paths[0]
    feedback = Feedback(args.model, args.save)
    sheet = ContactSheet(args.sheet, args.model, 1, args.top) if args.sheet else None
    try:
        picture = read_picture(Path(path))
    except PictureError as error:
        print_unreadable(as_text(path), error, args.json)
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


def _pictures(paths: list[str], sheet: Path | None) -> Iterator[str]:
    """A sheet that an earlier run drew into a folder is none of its pictures."""
    for path in paths:
        if Path(path).is_dir():
            yield from (found for found in pictures_in(path) if not (sheet and _is_same(Path(found), sheet)))
        else:
            yield path


def _is_same(picture: Path, sheet: Path) -> bool:
    return picture.name == sheet.name and picture.parent.resolve() == sheet.parent.resolve()


def _print_json(image: str, result: Result) -> None:
    print_picture_json(image, msgspec.structs.asdict(result))


def _print_line(image: str, result: Result) -> None:
    if not result.candidates:
        nearest = ", ".join(f"{neighbor.image} {neighbor.similarity:.2f}" for neighbor in result.neighbors)
        print(printable(f"{image}: {'like' if result.objects else 'unknown; nearest are'} {nearest}"))
    elif result.label is None:
        print(printable(f"{image}: unknown; closest is {result.candidates[0].label} {result.score:.2f}"))
    else:
        details = "".join(f", {column} {value}" for column, value in result.details.items())
        others = "".join(f"; also {thing.label or 'a match'} {thing.score:.2f}" for thing in result.objects[1:])
        nearest = result.neighbors[0].image
        print(printable(f"{image}: {result.label} {result.score:.2f}{details}, like {nearest}{others}"))
