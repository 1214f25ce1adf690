"""What the commands that talk to devices share: their flags, their table and their exit status."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from edge_agent.console import print_json
from edge_agent.errors import FalcnError
from edge_agent.mqtt.settings import add_broker_arguments, broker_from_arguments
from edge_agent.text import printable
from trainer.progress import Progress, ProgressBars

if TYPE_CHECKING:
    from trainer.fleet import Fleet, Key, Outcome

Kind = TypeVar("Kind", bound="Outcome")

PENDING = 3
"""The exit status when nothing has failed, but some devices were out of reach."""


def add_fleet_arguments(parser: argparse.ArgumentParser, *, wait: bool = True, each: str = "device") -> None:
    target = parser.add_mutually_exclusive_group(required=True).add_argument
    target("--device", action="append", metavar="ID", help="a device; repeat it for several")
    target("--all", action="store_true", help="every device that the broker knows")
    parser.add_argument("--key", type=Path, required=True, metavar="NAME", help="the private key from `falcn keygen`")
    if wait:
        parser.add_argument("--wait", action="store_true", help="stay until offline devices have returned")
    parser.add_argument("--json", action="store_true", help=f"print one line of JSON for each {each}")
    add_broker_arguments(parser)


def run_on_fleet(
    args: argparse.Namespace,
    action: "Callable[[Fleet, list[str], Key, Progress], list[Kind]]",
    show: "Callable[[list[Kind]], None] | None" = None,
) -> int:
    """Run the action on the devices, and give the exit status. `show` prints in place of the table of outcomes."""
    from trainer.fleet import Fleet, read_key
    from trainer.fleet.tables import outcome_table

    key = read_key(args.key)
    with Fleet.connect(broker_from_arguments(args)) as fleet, ProgressBars() as progress:
        if not (devices := args.device or [device.name for device in fleet.devices]):
            raise FalcnError("the broker knows no device: start an agent first")
        outcomes = action(fleet, devices, key, progress)
    for outcome in outcomes:
        if outcome.new_key:
            print(
                printable(f"{outcome.device}: first contact, so its key {outcome.new_key} is pinned"), file=sys.stderr
            )
    if show:
        show(outcomes)
    elif args.json:
        for outcome in outcomes:
            print_json(outcome)
    else:
        print(outcome_table(outcomes))
    counts = Counter(outcome.state for outcome in outcomes)
    if counts["done"] == len(outcomes):
        return 0
    worst = next(o for state in ("failed", "pending") for o in outcomes if o.state == state)
    others = len(outcomes) - counts["done"] - 1
    sys.stdout.flush()
    more = f" ({others} more not done)" if others else ""
    print(printable(f"falcn: {worst.device}: {worst.note}{more}"), file=sys.stderr)
    return 1 if counts["failed"] else PENDING
