"""Split a picture into regions of like colour, in spite of noise.

REGIONS.png has a colour for each region. Its palette indices are the regions' numbers, from 0 for the largest.

methods:
  markov       feature-selecting fuzzy c-means with a Markov-field prior
  mahalanobis  fuzzy c-means by Mahalanobis distance, with each pixel's neighbourhood
  salience     FLICM with feature salience
  fcm, gk, flicm   the baselines: plain fuzzy c-means, Gustafson-Kessel and FLICM

example:
  falcn segment shelf.jpg -o regions.png --method salience --regions 4
"""

import argparse
from pathlib import Path

from edge_agent.console import add_json_argument, print_json
from edge_agent.text import as_text, printable
from trainer.commands._pictures import read_named

_COMMAND = "falcn segment"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("image", type=Path, metavar="IMAGE")
    add("-o", "--output", type=Path, required=True, metavar="REGIONS.png", help="the picture to write")
    add("--method", default="markov", metavar="NAME", help="one of those above (default: %(default)s)")
    add("--regions", type=int, metavar="N", help="how many, up to 32 (default: as many as it seems to have, up to 8)")
    add_json_argument(parser)


def run(args: argparse.Namespace) -> None:
    import cv2
    import numpy as np
    from PIL import Image

    from trainer.drawing import check_drawing, save_drawing
    from trainer.segmenting import segment

    check_drawing(args.output, _COMMAND)
    regions, iterations = segment(read_named(args.image, full_size=True), args.method, args.regions)
    count = int(regions.max()) + 1
    # Viridis grows brighter all along, so the regions stay distinct for a reader that turns the picture grey.
    palette = cv2.applyColorMap(np.linspace(0, 255, count).astype(np.uint8), cv2.COLORMAP_VIRIDIS)[..., ::-1]
    drawing = Image.fromarray(regions)
    drawing.putpalette(palette.tobytes())
    save_drawing(drawing, args.output, _COMMAND)
    if args.json:
        print_json({"file": as_text(args.output), "regions": count, "iterations": iterations})
        return
    print(printable(f"Wrote {as_text(args.output)} (regions: {count}, iterations: {iterations})."))
