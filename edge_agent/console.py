"""What both programs share: their argument parser, JSON output and the log."""

import argparse
import io
import logging
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from importlib import import_module

from edge_agent.text import printable
from edge_agent.version import __version__

_OPENCV_SETTINGS = {
    # OpenCV and FFmpeg would print cameras' URLs, passwords and all.
    "OPENCV_LOG_LEVEL": "OFF",
    "OPENCV_FFMPEG_LOGLEVEL": "-8",
}


def positive(text: str) -> int:
    """An argument's type: a whole number from 1."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {text}")
    return int(text)


def add_json_argument(parser: argparse.ArgumentParser, what: str = "the result") -> None:
    """Give a command `--json`."""
    parser.add_argument("--json", action="store_true", help=f"print {what} as JSON")


def print_json(value: object) -> None:
    """Print one line of JSON, in UTF-8 whatever the locale."""
    import msgspec

    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.buffer.flush()


def build_parser(
    program: str, about: str, package: str, groups: Mapping[str, Sequence[str]]
) -> argparse.ArgumentParser:
    """The parser for a program's sub-commands, whose help lists them under the titles of their `groups`."""
    raw = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(prog=program, description=about, formatter_class=raw)
    parser.add_argument("--version", action="version", version=f"falcn {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", help="one of those below, each with its --help")
    listing = []
    for title, names in groups.items():
        listing += ["", f"{title}:"]
        for name in names:
            module = import_module(f"{package}.{name}")
            command = commands.add_parser(name, description=module.__doc__, formatter_class=raw)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
            listing.append(f"  {name:<10}{(module.__doc__ or name).splitlines()[0]}")
    parser.epilog = "\n".join(listing[1:])
    return parser


def configure_process() -> None:
    """Settings that the whole process shares. A command may change them, and a library call must not."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may have letters that the locale lacks
    warnings.filterwarnings("ignore", module="PIL")  # about odd metadata, and with no word of which file has it
    for name, value in _OPENCV_SETTINGS.items():
        os.environ.setdefault(name, value)


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802 - the library's name
        return printable(super().formatMessage(record))


def log_to_console() -> None:
    """Send the agent's log to standard error, with users' text made safe to print."""
    handler = logging.StreamHandler()
    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "  # the journal adds its own
    handler.setFormatter(_Formatter(f"{stamp}%(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger = logging.getLogger("edge_agent")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
