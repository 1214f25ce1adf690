"""Add a label to a model file, or photos to one of its labels, without training again.

Photos that the label has already are passed over, so running it twice changes nothing.

examples:
  falcn enroll shop.falcn "rice milk" front.jpg back.jpg side.jpg
  falcn enroll shop.falcn "rice milk" new-photos --gallery photos
"""

import argparse
from pathlib import Path

from edge_agent.console import add_json_argument, print_json
from edge_agent.text import as_text, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.falcn", help="the model file to change")
    add("label", metavar="LABEL", help="what the photos show")
    add("photos", type=Path, nargs="+", metavar="PHOTOS", help="pictures, short videos, or folders of them")
    add("--gallery", type=Path, metavar="GALLERY", help="copy the photos there too, so that training keeps the label")
    add_json_argument(parser)


def run(args: argparse.Namespace) -> None:
    from trainer.progress import ProgressBars
    from trainer.teaching.enrolling import enroll

    with ProgressBars() as progress:
        count = enroll(args.model, args.label, args.photos, args.gallery, progress)
    if args.json:
        print_json({"label": as_text(args.label), "photos": count})
        return
    what = f"has learnt {count} photo{'s' * (count > 1)} of" if count else "is unchanged: it has these photos of"
    print(printable(f"{args.model} {what} '{args.label}'."))
