"""Draw each stage of cleaning a picture and finding its foreground.

The stages: noisy pixels and their removal, brightness compensation, the Gaussian filter, Otsu's foreground, the split
into natural background and man-made objects, and the square that is encoded.

example:
  falcn inspect night.jpg -o stages.png
"""

import argparse
from pathlib import Path

from edge_agent.console import add_json_argument, print_json
from edge_agent.text import as_text, printable
from trainer.commands._pictures import read_named

_COMMAND = "falcn inspect"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("image", type=Path, metavar="IMAGE")
    add("-o", "--output", type=Path, default="stages.png", metavar="OUT.png", help="to write (default: %(default)s)")
    add_json_argument(parser)


def run(args: argparse.Namespace) -> None:
    from trainer.drawing import check_drawing, save_drawing
    from trainer.segmenting.preprocessing import draw, stages_of

    check_drawing(args.output, _COMMAND)
    stages = stages_of(read_named(args.image))
    save_drawing(draw(stages), args.output, _COMMAND)
    if args.json:
        print_json({"file": as_text(args.output), "stages": {stage.title: stage.finding for stage in stages}})
        return
    for stage in stages:
        print(f"{stage.title}: {stage.finding}")
    print(printable(f"Wrote {as_text(args.output)}."))
