"""Fetch pictures from devices' cameras into a gallery's inbox.

It takes a fresh frame from each camera or zone, and the unknown and doubtful pictures that a device has kept
(falcn-agent run --keep-pictures N). Training leaves the inbox alone: move a picture to a label's folder to use it.

example:
  falcn collect photos --broker mqtt://hub --all --key fleet-key
"""

import argparse
import sys
from pathlib import Path

from edge_agent.text import printable
from trainer.commands._fleet import add_fleet_arguments, run_on_fleet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", type=Path, metavar="GALLERY", help="pictures go to GALLERY/.falcn/inbox")
    parser.add_argument("--no-fresh", dest="fresh", action="store_false", help="fetch only the kept pictures")
    add_fleet_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from trainer.fleet.collecting import collect, inbox_of

    options = {"fresh": args.fresh, "stay": args.wait}
    status = run_on_fleet(
        args,
        lambda fleet, devices, key, progress: collect(fleet, args.gallery, devices, key, progress=progress, **options),
    )
    if status == 0:
        print(printable(f"The pictures are in {inbox_of(args.gallery)}"), file=sys.stderr)
    return status
