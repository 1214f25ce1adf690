"""Sort photos into groups, without being told how many.

With -o it writes a gallery: a folder for each group, to rename and train on, and the contact sheet groups.html.
FOLDER is only read, and its videos are left out. It exits with 1 if a picture cannot be read, after sorting the others.

example:
  falcn cluster unsorted -o gallery
"""

import argparse
import sys
from pathlib import Path

from edge_agent.errors import FalcnError, PictureError
from edge_agent.text import as_text, printable
from trainer.commands._pictures import pictures_in, print_picture_json, print_unreadable

_DETAILS = {"fine": 0.15, "normal": 1, "coarse": 6}
"""Multiples of the usual number of steps."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="FOLDER", help="photos, at any depth; the names of files and folders play no part")
    add("--json", action="store_true", help="print one line of JSON for each picture")
    add("-o", "--output", type=Path, metavar="GALLERY", help="a new folder, for copies of the photos by group")
    add("--link", action="store_true", help="fill GALLERY with symbolic links, and not with copies")
    add("--detail", choices=_DETAILS, default="normal", help="more and purer groups, or fewer (default: %(default)s)")
    add(
        "--encoder",
        action="append",
        default=[],
        metavar="NAME[@SIZE]",
        help="as for train; 'classic' needs no download (default: MobileNetV3 with DINOv2)",
    )
    add("--weights", type=Path, metavar="FOLDER", help="take networks' .safetensors files from here, not from the hub")


def run(args: argparse.Namespace) -> int:
    from trainer.clustering import ENCODERS, Placement, sort_photos
    from trainer.clustering.spectral import STEPS
    from trainer.clustering.writing import SHEET, ClusteredPhoto, by_group, check_target, write_gallery
    from trainer.graphs.encoders.loading import load_encoders
    from trainer.progress import ProgressBars
    from trainer.text import count, join_first

    if args.link and not args.output:
        raise FalcnError("--link needs -o GALLERY, the folder for the links")
    images = pictures_in(args.folder)
    if args.output:
        check_target(args.output, Path(args.folder))
    paths, encoders = [Path(image) for image in images], load_encoders(args.encoder or ENCODERS, args.weights)
    with ProgressBars() as progress:
        places = sort_photos(paths, encoders, progress, round(STEPS * _DETAILS[args.detail]))
        pairs = zip(paths, places, strict=True)
        groups = by_group(ClusteredPhoto(path, place) for path, place in pairs if isinstance(place, Placement))
        if args.output and groups:
            write_gallery(args.output, groups, args.link, progress)

    for image, place in zip(images, places, strict=True):
        if isinstance(place, PictureError):
            print_unreadable(as_text(image), place, args.json)
        elif args.json:
            print_picture_json(as_text(image), {"cluster": place.cluster, "membership": round(place.membership, 4)})
    if not args.json:
        for name, photos in groups.items():
            names = [as_text(photo.path.relative_to(args.folder)) for photo in photos]
            print(printable(f"{name}: {count(len(photos), 'photo')}: {join_first(names, 3)}"))
    if args.output and groups:
        wrote = f"Wrote {count(len(groups), 'group')}. See {as_text(args.output / SHEET)}"
        print(printable(wrote), file=sys.stderr if args.json else sys.stdout)
    return int(any(isinstance(place, PictureError) for place in places))
