"""List the devices that a broker knows, with their models and health.

example:
  falcn devices --broker mqtt://hub
"""

import argparse
import sys

from edge_agent.console import print_json
from edge_agent.mqtt.settings import add_broker_arguments, broker_from_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each, with its whole status")
    add_broker_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from trainer.fleet import Fleet
    from trainer.fleet.tables import device_table

    with Fleet.connect(broker_from_arguments(args)) as fleet:
        devices = fleet.devices
    if not devices:
        print("The broker knows no device, or does not let this user read falcn/#.", file=sys.stderr)
    elif args.json:
        for device in devices:
            print_json(device)
    else:
        print(device_table(devices))
