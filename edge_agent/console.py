"""What both commands share: sub-commands, and failure as one clear line."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module

from edge_agent.errors import FalcnError

Command = Callable[[argparse.Namespace], int | None]


def printable(text: str) -> str:
    """Users' text with control characters spelled out, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() or c in "\u00a0\u200c\u200d\u3000" else ascii(c)[1:-1] for c in text)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {text}")
    return int(text)


def run_program(program: str, about: str, modules: Iterable[str], argv: Sequence[str] | None) -> int:
    """Run one of a program's sub-commands.

    Each is a module named after it, with `add_arguments(parser)` and `run(args)`. Its docstring is its help. It imports
    heavy libraries inside `run`, which keeps `--help` quick.
    """
    parser = argparse.ArgumentParser(prog=program, description=about)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in modules:
        module = import_module(name)
        text = module.__doc__ or ""
        command = commands.add_parser(
            name.rpartition(".")[2],
            help=text.partition("\n")[0],
            description=text,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may have letters that the locale lacks
    warnings.filterwarnings("ignore", module="PIL")  # about odd metadata, and with no word of which file has it
    return _report_failure(program, args.run, args)


def _report_failure(program: str, command: Command, args: argparse.Namespace) -> int:
    try:
        status = command(args) or 0
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except FalcnError as error:
        message = str(error)
    except MemoryError:
        message = "there is not enough memory for this"
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    print(f"{program}: {printable(message)}", file=sys.stderr)
    return 1


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"falcn {version('falcn')}")
        parser.exit()
