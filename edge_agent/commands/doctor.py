"""Check the runtime, the model, the state folder, the broker and each camera, and say how to mend each.

It takes the same settings as `run`, and can run beside an agent, unless that holds the camera.

examples:
  falcn-agent doctor --config agent.toml
  falcn-agent doctor --model shop.falcn --camera 0 --broker mqtt://localhost
"""

import argparse

from edge_agent.console import printable
from edge_agent.service.config import add_config_arguments, config_from_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from edge_agent.service.checkup import check_all

    status = 0
    for finding in check_all(config_from_arguments(args, need_camera=False)):
        print(printable(f"{'ok' if finding.healthy else 'FAIL':<5} {finding.text}"), flush=True)
        status |= not finding.healthy
    return status
