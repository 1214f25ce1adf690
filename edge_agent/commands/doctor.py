"""Check the runtime, the model, the state folder, the broker and each camera, and say how to mend each.

It takes the same settings as `run`, and can run beside an agent, unless that holds the camera.

examples:
  falcn-agent doctor --config agent.toml
  falcn-agent doctor --model shop.falcn --camera 0 --broker mqtt://localhost
"""

import argparse

from edge_agent.commands._options import add_config_arguments, config_from_arguments
from edge_agent.console import add_json_argument, print_json
from edge_agent.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    add_json_argument(parser, "each check on a line")


def run(args: argparse.Namespace) -> int:
    from edge_agent.service.diagnostics import check_all

    status = 0
    for finding in check_all(config_from_arguments(args, need_camera=False)):
        if args.json:
            print_json(finding._asdict())
        else:
            print(printable(f"{'ok' if finding.healthy else 'FAIL':<5} {finding.subject}: {finding.text}"), flush=True)
        status |= not finding.healthy
    return status
