"""Make the key that signs models and commands.

NAME is private, and stays on the workstation. Devices get NAME.pub: falcn-agent run --trust NAME.pub

example:
  falcn keygen -o fleet-key
"""

import argparse
from pathlib import Path

from edge_agent.console import add_json_argument, print_json
from edge_agent.text import as_text, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="NAME", help="writes NAME and NAME.pub")
    add_json_argument(parser)


def run(args: argparse.Namespace) -> None:
    from trainer.fleet.keys import generate_key

    key, name = generate_key(args.output), printable(str(args.output))
    if args.json:
        print_json(
            {"fingerprint": key.fingerprint, "private": as_text(args.output), "public": f"{as_text(args.output)}.pub"}
        )
        return
    print(f"Wrote key {key.fingerprint}. Keep {name} secret and backed up, and give devices --trust {name}.pub")
