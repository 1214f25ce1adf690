"""The `falcn` command. Each module here is one sub-command."""

import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec

from edge_agent.program import run_program

COMMANDS = {
    "Starting": ("demo", "studio"),
    "Teaching": ("train", "enroll", "forget"),
    "Asking and testing": ("query", "evaluate", "replay", "info"),
    "Devices": ("watch", "devices", "push", "rollback", "configure", "events", "collect", "keygen", "rotate", "pin"),
    "Other programs and runtimes": ("export", "convert"),
    "Sorting and inspecting pictures": ("cluster", "segment", "inspect"),
}


def main(argv: Sequence[str] | None = None) -> int:
    if find_spec("skl2onnx") is None:
        print('falcn: only the agent is installed. Add the trainer with: pip install ".[trainer]"', file=sys.stderr)
        return 1
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")  # the commands give each core a picture of its own
    about = "Teach falcn things from photos, and see what it makes of others."
    return run_program("falcn", about, __name__, COMMANDS, argv)
