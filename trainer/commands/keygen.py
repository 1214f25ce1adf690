"""Make the key that signs models and commands.

NAME is private, and stays on the workstation. Devices get NAME.pub: falcn-agent run --trust NAME.pub

example:
  falcn keygen -o fleet-key
"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="NAME", help="writes NAME and NAME.pub")


def run(args: argparse.Namespace) -> None:
    from edge_agent.console import printable
    from trainer.fleet.keys import generate_key

    key, name = generate_key(args.output), printable(str(args.output))
    print(f"Wrote key {key.fingerprint}. Keep {name} secret and backed up, and give devices --trust {name}.pub")
