"""Take a label and its photos out of a model file, without training again.

example:
  falcn forget shop.falcn "rice milk" --gallery photos
"""

import argparse
from pathlib import Path

from edge_agent.console import add_json_argument, print_json
from edge_agent.text import as_text, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.falcn", help="the model file to change")
    add("label", metavar="LABEL", help="as `falcn info` lists it")
    add("--gallery", type=Path, metavar="GALLERY", help="move its photos there to GALLERY/.falcn/trash too")
    add_json_argument(parser)


def run(args: argparse.Namespace) -> None:
    from trainer.gallery.filing import TRASH
    from trainer.teaching.enrolling import forget

    count, trashed = forget(args.model, args.label, args.gallery)
    if args.json:
        print_json({"label": as_text(args.label), "photos": count, "trashed": trashed})
        return
    what = "has forgotten" if count else "is unchanged: it has no label"
    print(printable(f"{args.model} {what} '{args.label}'."))
    if trashed:
        print(printable(f"Moved {trashed} photo{'s' * (trashed > 1)} to {args.gallery / TRASH}."))
    elif args.gallery:
        print(printable(f"{args.gallery} has no photos of it."))
