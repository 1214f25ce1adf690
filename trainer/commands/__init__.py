"""The `falcn` command. Each module here is one sub-command."""

import sys
from collections.abc import Sequence
from importlib.util import find_spec

from edge_agent.console import run_program

COMMANDS: tuple[str, ...] = ("demo", "train", "query", "evaluate", "info", "enroll", "forget", "watch", "studio")
COMMANDS += ("cluster", "inspect", "segment", "export", "convert")
COMMANDS += ("keygen", "push", "devices", "rollback", "rotate", "collect")


def main(argv: Sequence[str] | None = None) -> int:
    if find_spec("skl2onnx") is None:
        print('falcn: only the agent is installed. Add the trainer with: pip install ".[trainer]"', file=sys.stderr)
        return 1
    about = "Teach falcn things from photos, and see what it makes of others."
    return run_program("falcn", about, (f"{__name__}.{name}" for name in COMMANDS), argv)
