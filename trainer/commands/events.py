"""List the appearances that devices have kept pictures of, named or not.

A device keeps them only with keep_pictures, and until `falcn collect` fetches them.

examples:
  falcn events --broker mqtt://hub --device door --key fleet-key --since 12h
  falcn events --broker mqtt://hub --all --key fleet-key --label dog --json
"""

import argparse
import re
import sys
from typing import TYPE_CHECKING

from edge_agent.console import print_json
from trainer.commands._fleet import add_fleet_arguments, run_on_fleet

if TYPE_CHECKING:
    from trainer.fleet.listing import History

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--since", type=duration, metavar="12h", help="only the last so many s, m, h or d (default: all)")
    add("--camera", metavar="NAME", help="only this camera")
    add("--label", metavar="LABEL", help="only this label; `unknown` for those that got none")
    add_fleet_arguments(parser, wait=False, each="appearance")


def duration(text: str) -> float:
    """The seconds that `90m` or `1.5h` stands for."""
    if not (match := re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([smhd])", text.lower())):
        raise argparse.ArgumentTypeError(f"write a number and s, m, h or d, such as 12h, and not {text!r}")
    return float(match[1]) * _SECONDS[match[2]]


def run(args: argparse.Namespace) -> int:
    from trainer.fleet.listing import facts_of, history, in_order
    from trainer.fleet.tables import history_table

    def show(outcomes: "list[History]") -> None:
        if args.json:
            for device, seen in in_order(outcomes):
                print_json(facts_of(device, seen))
        elif in_order(outcomes):
            print(history_table(outcomes))
        elif any(outcome.state == "done" for outcome in outcomes):
            print("None is kept. A device needs keep_pictures, and forgets what has been collected.", file=sys.stderr)

    options = {"seconds": args.since, "camera": args.camera, "label": args.label}
    return run_on_fleet(
        args, lambda fleet, devices, key, progress: history(fleet, devices, key, progress=progress, **options), show
    )
