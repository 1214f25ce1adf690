"""Watch cameras and publish what they see.

examples:
  falcn-agent run --model shop.falcn --camera 0 --broker mqtt://localhost
  falcn-agent run --trust fleet-key.pub --device till --camera csi:0 --broker mqtt://hub
  falcn-agent run --config agent.toml
"""

import argparse
import os
import signal
import threading
from typing import TYPE_CHECKING

from edge_agent.commands._options import add_config_arguments, config_from_arguments
from edge_agent.errors import is_interrupt
from edge_agent.service.config import ConfigError

if TYPE_CHECKING:
    from edge_agent.service.agent import Agent


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)


def run(args: argparse.Namespace) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.default_int_handler)  # until there is something to wind down
    try:
        agent = _start(args)
    except BaseException as error:
        if is_interrupt(error):
            return
        raise
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: agent.stop())
    agent.run()
    if threading.active_count() > 1:  # a camera's driver has not let go, and could abort the interpreter's shutdown
        os._exit(0)


def _start(args: argparse.Namespace) -> "Agent":
    config = config_from_arguments(args)
    if not config.model and not config.trust:
        raise ConfigError("no model is named: add --model MODEL.falcn, or --trust NAME.pub to wait for a pushed one")

    from edge_agent.console import log_to_console
    from edge_agent.runtime.memory import use_one_malloc_arena
    from edge_agent.service.agent import Agent

    use_one_malloc_arena()
    log_to_console()
    return Agent(config)
