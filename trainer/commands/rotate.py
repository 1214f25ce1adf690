"""Have devices trust a new key in the place of the old one.

Run it again for devices that were offline, and keep the old key until all are done.

example:
  falcn keygen -o new-key
  falcn rotate new-key --broker mqtt://hub --all --key fleet-key
"""

import argparse
from pathlib import Path

from trainer.commands._fleet import add_fleet_arguments, run_on_fleet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("successor", type=Path, metavar="NEW", help="the new private key, which is not sent")
    add_fleet_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from trainer.fleet import read_key, rotate

    new = read_key(args.successor)
    return run_on_fleet(
        args, lambda fleet, devices, key, progress: rotate(fleet, devices, key, new, stay=args.wait, progress=progress)
    )
