"""Read or change cameras' settings on devices: thresholds, zones, lines, frame rate and rotation.

A change holds at once, and over a restart. With no KEY=VALUE, it shows the settings in force. KEY= with no value gives
a setting back to the device's configuration file, and zones.NAME= takes a zone out.

examples:
  falcn configure --broker mqtt://hub --device door --key fleet-key
  falcn configure --broker mqtt://hub --device door --key fleet-key thresholds.dog=0.8 "zones.gate=[0, 0, 0.5, 1]"
  falcn configure --broker mqtt://hub --device door --key fleet-key --undo
"""

import argparse

from trainer.commands._fleet import add_fleet_arguments, run_on_fleet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("changes", nargs="*", metavar="KEY=VALUE", help="keys as in the configuration's [[camera]] table")
    add("--camera", metavar="NAME", help="only this camera (default: all)")
    add("--undo", action="store_true", help="take back the last change; repeat it to go further back")
    add_fleet_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from trainer.fleet import configure
    from trainer.fleet.tables import settings_table

    options = {"camera": args.camera, "undo": args.undo, "stay": args.wait}
    return run_on_fleet(
        args,
        lambda fleet, devices, key, progress: configure(
            fleet, devices, key, args.changes, progress=progress, **options
        ),
        None if args.json else lambda outcomes: print(settings_table(outcomes)),
    )
