"""Draw each stage of cleaning a picture and finding its foreground.

The stages: noisy pixels and their removal, brightness compensation, the Gaussian filter, Otsu's foreground, the split
into natural background and man-made objects, and the square that is encoded.

example:
  falcn inspect night.jpg -o stages.png
"""

import argparse
from pathlib import Path

from edge_agent.console import printable
from edge_agent.errors import PictureError

_COMMAND = "falcn inspect"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("image", type=Path, metavar="IMAGE")
    add("-o", "--output", type=Path, default="stages.png", metavar="OUT.png", help="to write (default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    from PIL import Image

    from edge_agent.pictures.files import read_picture
    from trainer.gallery.folder import as_text
    from trainer.reports.drawings import check_drawing, save_drawing
    from trainer.reports.stages import draw, stages_of

    check_drawing(args.output, _COMMAND)
    try:
        stages = stages_of(read_picture(args.image))
    except PictureError as error:
        raise PictureError(f"{args.image}: {error}") from error
    save_drawing(Image.fromarray(draw(stages)[..., ::-1]), args.output, _COMMAND)
    for stage in stages:
        print(f"{stage.title}: {stage.finding}")
    print(printable(f"Wrote {as_text(args.output)}."))
