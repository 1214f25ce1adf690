"""The `falcn-agent` command. Each module here is one sub-command."""

from collections.abc import Sequence

from edge_agent.program import run_program

COMMANDS = {"Running": ("run",), "Setting up and checking": ("init", "doctor", "snapshot", "bench")}


def main(argv: Sequence[str] | None = None) -> int:
    about = "Watch cameras and publish what they see over MQTT."
    return run_program("falcn-agent", about, __name__, COMMANDS, argv)
