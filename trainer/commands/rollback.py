"""Have devices go back one model.

example:
  falcn rollback --broker mqtt://hub --device till --key fleet-key
"""

import argparse

from trainer.commands._fleet import add_fleet_arguments, run_on_fleet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_fleet_arguments(parser, wait=False)


def run(args: argparse.Namespace) -> int:
    from trainer.fleet import roll_back

    return run_on_fleet(args, lambda fleet, devices, key, progress: roll_back(fleet, devices, key, progress=progress))
