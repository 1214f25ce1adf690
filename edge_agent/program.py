"""Running a program, so that any failure is one clear line and an exit status.

It imports next to nothing, since a Ctrl-C that comes before `run_program` has begun would print a traceback.
"""

import os
import sys
from collections.abc import Mapping, Sequence

from edge_agent.errors import NO_THREAD, FalcnError, is_interrupt, is_out_of_memory
from edge_agent.text import printable


def run_program(
    program: str, about: str, package: str, groups: Mapping[str, Sequence[str]], argv: Sequence[str] | None
) -> int:
    """Run one of a program's sub-commands, which `groups` lists by task, and give its exit status.

    Each is a module of `package` that is named after it, with `add_arguments(parser)` and `run(args)`. Its docstring is
    its help. It imports heavy libraries inside `run`, which keeps `--help` quick.
    """
    try:
        from edge_agent.console import build_parser, configure_process

        args = build_parser(program, about, package, groups).parse_args(argv)
        configure_process()
        status: int = args.run(args) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (Exception, KeyboardInterrupt) as error:
        if is_interrupt(error):
            return 130
        if not (message := _describe(error)):
            raise
    print(f"{program}: {printable(message)}", file=sys.stderr)
    return 1


def _describe(error: BaseException) -> str | None:
    """None for an error that no user can mend, which keeps its traceback."""
    if isinstance(error, FalcnError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if str(error) == NO_THREAD:
        return "a thread cannot be started: there is not enough memory, or a limit on processes is reached"
    return "there is not enough memory for this" if is_out_of_memory(error) else None
