"""Say which key a device has, such as after its card was flashed again.

A device's key is pinned by itself on first contact. `falcn-agent doctor` on the device prints it.

example:
  falcn pin till 9b1c0f3e5a7d2b4c6e8f0a1b3c5d7e9f --key fleet-key
"""

import argparse
from pathlib import Path

from edge_agent.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("device", metavar="ID", help="the device's name")
    add("fingerprint", metavar="FINGERPRINT", help="of the device's own key")
    add("--key", type=Path, required=True, metavar="NAME", help="the private key whose commands the device takes")


def run(args: argparse.Namespace) -> None:
    from trainer.fleet import pin, read_key

    pin(read_key(args.key), args.device, args.fingerprint)
    print(printable(f"Pinned the key of {args.device}."))
