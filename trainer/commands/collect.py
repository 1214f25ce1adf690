"""Fetch pictures from devices' cameras into a gallery's inbox.

It takes a fresh frame from each camera or zone, and the crops of appearances that a device has kept (falcn-agent run
--keep-pictures N). Training leaves the inbox alone: move a picture to a label's folder, or to .falcn/strangers, to use
it. Views of the empty scene go straight to the strangers.

examples:
  falcn collect photos --broker mqtt://hub --all --key fleet-key
  falcn collect photos --broker mqtt://hub --device door --key fleet-key --event 5d1c09aa
"""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from edge_agent.errors import FalcnError
from edge_agent.text import printable
from trainer.commands._fleet import add_fleet_arguments, run_on_fleet
from trainer.progress import Progress

if TYPE_CHECKING:
    from trainer.fleet import Fleet, Key, Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", type=Path, metavar="GALLERY", help="pictures go to GALLERY/.falcn/inbox")
    parser.add_argument("--no-fresh", dest="fresh", action="store_false", help="fetch only the kept pictures")
    parser.add_argument("--event", metavar="ID", help="fetch only this appearance, as `falcn events` names it")
    add_fleet_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from trainer.fleet.collecting import NO_PICTURES, collect, inbox_of

    def action(fleet: "Fleet", devices: list[str], key: "Key", progress: Progress) -> "list[Outcome]":
        options = {"fresh": args.fresh, "stay": args.wait, "event": args.event}
        outcomes = collect(fleet, args.gallery, devices, key, progress=progress, **options)
        if args.event and all(outcome.note == NO_PICTURES for outcome in outcomes):
            raise FalcnError(f"no picture of event {args.event} is kept: `falcn events` lists those that are")
        return outcomes

    if (status := run_on_fleet(args, action)) == 0:
        print(printable(f"The pictures are in {inbox_of(args.gallery)}"), file=sys.stderr)
    return status
