"""Write a configuration file in which every setting is explained.

example:
  falcn-agent init agent.toml
"""

import argparse
from importlib.resources import files
from pathlib import Path

from edge_agent.errors import FalcnError
from edge_agent.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, default=Path("agent.toml"), help="default: agent.toml")


def run(args: argparse.Namespace) -> None:
    try:
        args.file.touch(mode=0o600, exist_ok=False)  # cameras' passwords will go in it
    except FileExistsError:
        raise FalcnError(f"{args.file} exists already, and is left as it is") from None
    args.file.write_bytes(files("edge_agent.service").joinpath("template.toml").read_bytes())
    print(printable(f"Wrote {args.file}. Edit it, then check it with: falcn-agent doctor --config {args.file}"))
