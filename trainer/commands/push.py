"""Send a model to devices, which check it and switch to it.

Only what a device lacks is sent, so a push that was cut short goes on when it is run again. The exit status is 0 if
every device runs the model, 3 if some are offline, and 1 if one has failed.

examples:
  falcn push shop.falcn --broker mqtt://hub --device till --key fleet-key
  falcn push shop.falcn --broker mqtt://hub --all --first 2 --wait --key fleet-key
"""

import argparse
from pathlib import Path

from trainer.commands._fleet import add_fleet_arguments, run_on_fleet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.falcn", help="the model file")
    add("--first", type=int, default=0, metavar="N", help="try it on N devices, and stop if one fails")
    add("--soak", type=float, default=30, metavar="SECONDS", help="how long those must run it (default: %(default)s)")
    add_fleet_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from trainer.fleet import push

    options = {"stay": args.wait, "first": args.first, "soak_seconds": args.soak}
    return run_on_fleet(
        args, lambda fleet, devices, key, progress: push(fleet, args.model, devices, key, progress=progress, **options)
    )
